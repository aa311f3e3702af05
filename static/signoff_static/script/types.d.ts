// Types for the modules beside this file. Only the type checker reads it.

/** The element that the gateway draws for each of these selectors. Any other selector gives an `HTMLElement`. */
interface Selectors extends HTMLElementTagNameMap {
  ".picked": HTMLFormElement & { dataset: { ended: string } };
  "[data-filters]": HTMLFormElement;
  "[data-modal]:not([open])": HTMLDialogElement;
  "[data-picks]": HTMLInputElement & { dataset: { picks: string } };
  "[data-request]": HTMLFormElement;
  "[value='']": HTMLInputElement;
  "[name=note]": HTMLInputElement | HTMLTextAreaElement;
  "#help": HTMLDialogElement;
}
type Selected<S> = S extends keyof Selectors ? Selectors[S] : HTMLElement;

interface ParentNode {
  querySelector<S extends string>(selector: S): Selected<S> | null;
  querySelectorAll<S extends string>(selector: S): NodeListOf<Selected<S>>;
}
interface Element {
  closest<S extends string>(selector: S): Selected<S> | null;
}

/** An element that may be a link, a button or a field. */
type Control = HTMLElement &
  Partial<Pick<HTMLAnchorElement, "href"> & Pick<HTMLInputElement, "checked" | "disabled" | "form" | "name" | "type" | "value">>;

type Field = HTMLInputElement | HTMLTextAreaElement;

/** An element of ReactPy's model of the page. One with an empty `tagName` stands for its children. */
interface ModelElement {
  tagName: string;
  attributes?: { key?: string; inert?: ModelChildren; [name: string]: unknown };
  eventHandlers?: { onClick?: { target: string } };
  children?: ModelChildren;
}
type ModelNode = ModelElement | string;
type ModelChildren = (ModelNode | null)[];

type LayoutUpdate = { type: "layout-update"; path: string; model: ModelElement };
/** "long" comes before a large message, with the time that a slow link needs for it. */
type GatewayMessage = LayoutUpdate | { type: "pong"; now: number } | { type: "long"; ms: number };

/** The reply's `body`, or a `problem` that can be shown to a person. */
type Reply = { body: Blob; problem?: never; signedOut?: never } | { body?: never; problem: string; signedOut?: true };

interface Window {
  trustedTypes?: { createPolicy(name: string, rules: ScriptUrlPolicy): ScriptUrlPolicy };
}
type ScriptUrlPolicy = { createScriptURL(url: string): string };
