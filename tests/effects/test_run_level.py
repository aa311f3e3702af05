"""What the `run` level covers and what it leaves out. No command here is executed."""

import pytest

from signoff.client.facts import gather
from signoff.effects import read_command
from signoff.effects.assessment import Assessment, lookups
from signoff.effects.needs import needs
from signoff.effects.reading import Rank
from signoff.protocol.requests import ExecAsk
from tests.support.coder import write

FILES = """job.sh job.py job.js deploy.py app/main.py pkg/__main__.py Makefile gradlew mvnw bin/rails bin/kamal
    .venv/bin/pip .git/HEAD"""

# In each table, a line holds commands with ` · ` between them.
COVERED = {
    "shells and interpreters": """
        sh job.sh · bash -euo pipefail job.sh · ./job.sh · bash -c 'pytest -q' · fish -c 'echo a'
        python job.py --fast · python3.12 -bb job.py · python -c 'print(1)' · python -m pkg · python --version
        node job.js · node -e 1 · node --test · tsx job.js · deno test -A · deno run -A ./job.js · bun job.js
        ruby -Ilib job.rb · perl -MJSON -e 1 · php -l a.php · php -d memory_limit=1G a.php · lua a.lua · java -jar a.jar
    """,
    "Python": """
        pytest -xq -k 'a or b' --tb=short · python -m pytest -p no:cacheprovider · python -m unittest discover -s app
        python -m py_compile job.py · python -m doctest -v job.py · python -m json.tool a.json · python -m venv .venv
        tox · tox -e py312 -- -x app/main.py · nox -s lint · coverage run -m pytest · coverage report -m
        ruff check --fix . · ruff format · mypy --strict --ignore-missing-imports -p pkg · black . · flake8 app
        pylint --disable=C app · pyreverse -o png pkg · sphinx-build -b html docs out · python -m sphinx docs out
        mkdocs build · django-admin test app · pre-commit run --all-files
        pip list · pip3 show -f a · python -m pip freeze · .venv/bin/pip list --format=json · uv pip list
        uv run pytest · uv run --frozen python job.py · uv run -m pytest · poetry run mypy . · conda run -n a pytest
    """,
    "JavaScript": """
        npm test · npm test -- --watch=false · npm start · npm run build · npm run test:unit -- a · npm --version
        npm run -s lint · npm -w app run typecheck · npm --prefix app test · npm ls react
        pnpm test --run · pnpm -r build · pnpm --filter app run lint:fix · pnpm exec tsc · pnpm vitest run
        yarn test · yarn dev · yarn playwright test · bun test · bun run check
        npx jest -t a · npx --no-install tsc --noEmit · npx eslint --fix . · npx prettier -w . · npx playwright test
        node_modules/.bin/vitest run · vite build --mode test · next build · biome check · npx prisma generate
    """,
    "Go and Rust": """
        go build -o out ./... · go test -race -run A -count=1 ./... · go vet ./... · go run . -v · go run ./cmd/a
        go env GOPATH · go tool cover -func=c.out · gofmt -w . · golangci-lint run
        cargo build --release · cargo -q test a -- --nocapture · cargo clippy -- -D warnings · cargo +nightly fmt
        cargo run -- a · cargo nextest run · cargo --version · rustc a.rs
    """,
    "Java, Ruby, PHP and .NET": """
        mvn -q clean verify · mvn -pl core -am test -Dtest=A · ./mvnw package -DskipTests · javac A.java
        gradle build -x test · ./gradlew :app:test --tests a.B --console=plain
        bundle exec rspec · bundle exec rake test · rubocop -a · bin/rails test · bin/rails runner 'p 1'
        vendor/bin/phpunit --filter a · phpstan analyse · composer test
        dotnet build -c Release · dotnet test --filter A · dotnet run --project app -- a · dotnet format
    """,
    "scripts that start a listed program, and names that only look like shipping": """
        sh gradlew build · python setup.py build_ext -i · node node_modules/jest/bin/jest.js · ruby bin/rails test
        python job.py --release · python test_install.py · cargo run --release · npm test -- upload · pytest upload
        go list -m all · go doc -u fmt · . .venv/bin/activate
    """,
    "C and task runners": """
        gcc -O2 -I/usr/include a.c -o a && ./a · clang++ -c a.cc · clang-format -i a.c · ninja -C out
        cmake -S . -B out -DA=1 · cmake --build out -j 4 --target test · ctest --test-dir out -R a · meson test -C out
        make · make -j4 · make -j 4 clean all · make -C app test V=1 · just lint test · task build · rake
    """,
}

LEFT_OUT = {
    "installing": """
        pip install a · python -m pip install a · .venv/bin/pip install -e . · pip download a · python -m ensurepip
        uv sync · uv add a · uv pip install a · uv run pip install a · poetry install · coverage run -m pip install a
        npm install · npm ci · npm it · pnpm add a · yarn · yarn --frozen-lockfile · bun install · bundle
        gem install a · go get a · go install ./... · go mod tidy · cargo install a · cargo add a · mvn install
        composer install · dotnet add package a · dotnet tool install a · npx playwright install
        yarn playwright install · vitest init a · mypy --install-types · mypy --inst . · eslint --init
        python -m venv --upgrade-deps a · pre-commit install · make install · make test install · cmake --install out
        cmake --build out --target install · ninja install · cmake --build out --target all install · meson install
        sh -c 'pip install a' · ruby -S gem install a
    """,
    "downloading what it runs": """
        uvx ruff check · pnpx jest · pnpm dlx jest · yarn dlx jest · pipx run black . · uv tool run black .
        npx -y jest · npx -p a jest · npx jest@latest · npx unheard-of · npx @scope/tool · npx owner/name
        npm exec jest --package=a · uv run --with a pytest · uv run https://example.com/a.py
        go run example.com/a@latest · deno run https://example.com/a.ts · deno run npm:a · zx https://example.com/a.js
    """,
    "publishing and deploying": """
        npm publish · npm run deploy · npm run build:publish · pnpm release · yarn deploy · bun run deploy · bun publish
        python -m twine upload a · uv publish · poetry publish · tox -e release · tox -e py312,release
        nox -s lint release · cargo publish · cargo +nightly publish · mvn clean deploy · ./mvnw deploy
        mvn release:perform · mkdocs gh-deploy · gradle build publish · ./gradlew publish · gradle test --scan
        dotnet publish · dotnet nuget push a · dotnet build -t:Publish · dotnet build /t:Publish · make deploy
        make -C app deploy · make test-release · just test deploy · rake release · bundle exec rake test release
        deno task deploy · ./deploy.sh · dotnet build -- -t:Publish · dotnet build /p:PublishUrl=a/b
    """,
    "the project's own code, with a name or an argument that says it ships": """
        ./install.sh · sh push.sh · python -m deploy · python job.py deploy · ./job.sh prod publish · bin/kamal deploy
        npm run test:deploy · yarn check:publish · rake test test:deploy · bun scripts/deploy.ts · go run ./cmd/deploy
        deno run -A ./deploy.ts · cargo run --bin deploy · cargo run -p xtask -- publish · dotnet run --project deploy
    """,
    "another program, started as a script": """
        python .venv/bin/pip download a · node node_modules/.bin/vercel --prod · node node_modules/npm/bin/npm-cli.js ci
        sh gradlew jib · php composer.phar require a/b · ruby bin/rails db:drop · python setup.py develop
    """,
    "an option or an operand that reaches a network": """
        go list -m -u all · go list -m -versions a · go list -m a@latest · go doc -http · deno check npm:a
        deno test https://example.com/a.ts · hub merge https://example.com/pull/1 · sphinx-build -b linkcheck docs out
        cucumber --publish · eslint --mcp
    """,
    "databases, containers and the network": """
        psql -c 'select 1' · sqlite3 a.db · redis-cli ping · alembic upgrade head · uv run alembic upgrade head
        django-admin migrate · python -m django migrate · bin/rails db:migrate · bin/rails test:all db:drop
        rake db:drop · npx prisma migrate dev · mvn flyway:migrate · dotnet ef database update
        docker build . · docker compose up · kubectl get pods · terraform plan · helm list · aws s3 ls · gh pr view
        curl localhost · wget localhost · python -m http.server · php -S localhost:8000 · pip list --outdated
        pytest --pastebin=all · ctest -D Experimental
    """,
    "a subcommand that is misspelt or unlisted": """
        npm tset · npm run tset · npm run · pnpm tset · yarn run tset · bun tset · deno tset · go tset · go mod tset
        cargo tset · uv rnu pytest · uv pip lsit · pip lsit · poetry rnu pytest · bundle exce rspec · composer tset
        mvn tset · gradle tset · dotnet tset · make tset · just tset · tox -e tset · ruff chekc · coverage rnu job.py
        playwright tset · next biuld · vite biuld · django-admin tset · rails tset · python -m unheard_of
    """,
    "an option's value that looks like a subcommand": """
        npm --tag test publish · npm run --tag test deploy · npm -w test publish · pnpm --filter test publish
        pnpm --tag test publish · pnpm -w publish test · pnpm -rF test publish · make -C test deploy
        make -o test deploy · mvn -pl test deploy · gradle -x test publish · pip --log list install a
    """,
    "somewhere else": """
        python ../other/job.py · pytest ../other · make -C ../other test · npm --prefix ../other test
        npm test --prefix ../other · gcc a.c -o ../other/new · go build -o ../other/new · go env -w GOFLAGS=a
        pytest --basetemp=app · black ../other/job.py
    """,
}

JOBS = {
    "gh pr view 1": "gh pr view",
    "gh secret list": "gh secret list",
    "aws s3 ls": "aws s3 ls",
    "gcloud compute instances list": "gcloud compute instances list",
    "az group list": "az group list",
    "docker compose up -d": "docker compose up",
    "docker image ls": "docker image ls",
    "kubectl rollout status a": "kubectl rollout status",
    "terraform state list": "terraform state list",
    "helm repo update": "helm repo update",
    "alembic upgrade head": "alembic upgrade",
    "npm install a": "npm install",
    "uv pip install a": "uv pip install",
    "./gradlew publish": "./gradlew publish",
    "make test lint": "make test",
    "make test deploy lint": "make test deploy",
    "mvn clean -q deploy": "mvn clean -q deploy",
    "bundle exec rake test db:drop": "bundle exec rake test db:drop",
    "rails generate model a": "rails generate",
}
WITHOUT_A_JOB = """
    aws · aws --profile a s3 ls · aws s3 · gh · gh pr · gh pr -R a/b merge · gcloud compute · az · helm · helm repo
    terraform · terraform state · alembic · docker compose · kubectl config · uv pip · go mod · mvn -q deploy
"""


def commands(table):
    return [command.strip() for line in table.strip().splitlines() for command in line.split(" · ")]


@pytest.fixture
def assess(tmp_path, monkeypatch):
    """Gives a command's flags, and what each of its parts needs."""
    home = tmp_path.resolve() / "home"
    write(home / "shop", dict.fromkeys(FILES.split(), ""))
    write(home / "other", {"job.py": ""})
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", "/absent")

    def assess(command):
        reading, cwd = read_command(command), str(home / "shop")
        assessment = Assessment(reading, cwd, gather(ExecAsk(command=command, cwd=cwd), lookups(reading)), {}, "/state")
        return assessment.flags, needs(assessment)

    return assess


@pytest.fixture
def rank(assess):
    def rank(command):
        flags, needed = assess(command)
        return Rank.BEYOND if flags else max(need.rank for need in needed)

    return rank


@pytest.mark.parametrize("kind", COVERED)
def test_run_is_the_lowest_level_that_covers(rank, kind):
    assert [command for command in commands(COVERED[kind]) if rank(command) != Rank.RUN] == []


@pytest.mark.parametrize("kind", LEFT_OUT)
def test_no_level_covers(rank, kind):
    assert [command for command in commands(LEFT_OUT[kind]) if rank(command) != Rank.BEYOND] == []


def test_a_shell_is_plumbing_only_while_it_runs_a_command_that_is_read_as_it_will_run(rank):
    assert {rank(f"{shell} 'echo a'") for shell in commands("sh -c · bash -lc · zsh -e -c")} == {Rank.PLUMBING}
    assert {rank(f"{shell} 'echo a'") for shell in commands("bash -ic · bash -o keyword -c · tcsh -c")} == {Rank.RUN}
    assert rank("bash") == Rank.RUN


def test_a_prefix_names_the_subcommands(assess):
    def job(command):
        _, [need] = assess(command)
        return need.shortest_prefix and " ".join(word.value for word in need.part.words[: need.shortest_prefix])

    assert {command: job(command) for command in JOBS} == JOBS
    assert [command for command in commands(WITHOUT_A_JOB) if job(command)] == []
