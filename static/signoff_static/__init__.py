"""The script, stylesheet and icons that the gateway serves from `public/`."""
