"""The level that each command needs. None of these is run. `workspace.py` lists the files that they name."""

import pytest

from signoff.effects.reading import Rank
from tests.effects.workspace import Workspace

PLUMBING = r"""
    cd src ¦ pwd ¦ true ¦ sleep 1 ¦ exit 1 ¦ which python ¦ command -v git ¦ hostname ¦ date ¦ date -u +%F
    echo --- a --- ¦ echo -n "status $?" ¦ echo "$(pwd)" ¦ printf '%-9s\n' a "$(pwd)" ¦ set -euo pipefail
    head -20 ¦ tail -n +2 ¦ grep -v a ¦ grep -e --force ¦ sort -u -k2 ¦ uniq -c ¦ wc -l ¦ tr -d a ¦ cut -d$'\t' -f1
    sed s/a/b/g ¦ awk '{print $1}' ¦ jq -r --arg a b '.env.a' ¦ cat 2>&1 >/dev/null ¦ echo a >&2
    timeout 5 nice env LC_ALL=C cat ¦ time cat ¦ export NO_COLOR=1
"""
READ = r"""
    ls ¦ ls -la src ¦ ls src -la ¦ ls -d s*/ ¦ du -sh . ¦ tree -L 2 ¦ stat a.txt ¦ file a.txt ¦ [ -f a.txt ]
    cat src/*.txt ¦ head a.txt -n 5 ¦ nl -ba a.txt | sed -n '1,5p' ¦ wc -l < a.txt ¦ xxd -l 9 a.txt ¦ sha256sum a.txt
    diff -u a.txt <(git show HEAD:a.txt) ¦ cd src && cat ../a.txt ¦ bash -c 'cat a.txt' ¦ jq .a data.json
    grep -r a ¦ grep -rn a . --include=*.{js,ts} ¦ rg a ¦ rg -n a -g '!*.pem' src ¦ fd -e py
    find ¦ find . -name .git -prune -o -type f -mtime -1 -print ¦ find . -not -path './.git/*'
    sed -n '/a/,/b/p' a.txt ¦ sed -n '/a/{n;p;q}' a.txt ¦ sed -e 1d -e 's|[^|]*$||' a.txt ¦ sed ':a;N;$!ba' a.txt
    awk 'NR>=10 && NR<=20' a.txt ¦ awk -F: '/a|b/ {n += $2 / 2} END {printf "%d > 1\n", n}' a.txt
    git status -sb ¦ git --no-pager log --oneline -5 --format=%h ¦ git diff HEAD~1 --stat -- src ¦ git -C src diff
    git show HEAD:a.txt ¦ git blame -L 1,2 a.txt ¦ git grep -n a ¦ git ls-files ¦ git rev-parse --show-toplevel
    git branch ¦ git branch -avv --sort=-committerdate ¦ git branch --list 'a*' ¦ git branch --contains HEAD
    git tag ¦ git tag -l 'v*' ¦ git stash list ¦ git stash show -p 'stash@{0}' ¦ git remote ¦ git reflog -5
    git shortlog -sn ¦ git rev-list --count HEAD ¦ git worktree list ¦ git --version
"""
EDIT = r"""
    echo a > new ¦ tee -a a.txt ¦ touch new ¦ mkdir -p x/y ¦ rm -f a.txt ¦ rmdir src ¦ sort -o new a.txt
    uniq a.txt new ¦ xxd -r a.txt new ¦ cp a.txt new ¦ cp a.txt src/ ¦ mv b.txt src ¦ cd src && touch ../new
    cp a.txt TMP ¦ cat TMP/a ¦ cd TMP && touch a
    sed -i 's/a/b/' a.txt ¦ sed -i '' '/a/d' a.txt ¦ sed -i.bak -e 1d a.txt ¦ sed -i '1a\  w x' requirements.txt
"""
RUN = r"""
    # It runs code, or changes what a later part runs.
    bash -o keyword -c 'ls A=1'
    ./job.sh ¦ source job.sh ¦ sh ¦ sh < job.sh ¦ chmod +x job.sh ¦ A=1 ls ¦ read a ¦ printf -v a b ¦ nohup ls
    printf %n PATH ¦ printf %d PATH=0 ¦ printf '\x25n' PATH ¦ LC_ALL=zh_CN.GBK ¦ COLUMNS=TOKEN
    cp src/cat . && cat ¦ touch HEAD ¦ touch bin/ls ¦ git -C bare log ¦ cd bare/refs && git log
    # Its code does more than print.
    sed '1e id' ¦ sed 's/a/b/e' ¦ sed 's/a/b/w x' ¦ sed 'r list' ¦ sed -e p -e 'W x' ¦ sed -f job.sh
    sed -i'src/*' p a.txt ¦ sed -i.env p a.txt ¦ sed -i '' 'w x' a.txt ¦ sed -i p w.git/config ¦ sed -i -ep w../x
    awk '{print > "x"}' ¦ awk '{print | "sh"}' ¦ awk 'BEGIN {system ("id")}' ¦ awk '{getline < "list"}'
    awk 'BEGIN {print ENVIRON["TOKEN"]}' ¦ awk 'BEGIN {ARGV[1] = "x"; ARGC = 2} 1' ¦ awk '@load "x"'
    # It can print a secret.
    echo $TOKEN ¦ cat <<< "$TOKEN" ¦ jq -n env ¦ jq -n '$ENV' ¦ jq -n --arg a . env ¦ jq 'import "a" as $a; $a'
    echo $(echo '../*') ¦ echo ../["a"].txt ¦ ps aux
    # It follows links, which may lead out of the project.
    grep -R a . ¦ rg -L a ¦ find -L . ¦ ls -RL ¦ diff -r src traps ¦ diff a.txt traps
    find . -name '*.txt' -exec grep -l a {} + ¦ git ls-files | xargs wc -l
    # It changes more than single files, or changes where a path leads.
    rm src/deep/* ¦ mv src/deep/*.txt src ¦ cp -r src new ¦ ln -s a.txt new ¦ mv src/up new ¦ rm door ¦ gzip a.txt
    patch -p1 < a.txt ¦ git apply a.txt ¦ rmdir -p src/deep
    git add -A ¦ git commit -m "$(cat a.txt)" ¦ git stash ¦ git stash pop ¦ git checkout -b new ¦ git switch main
    git merge new ¦ git cherry-pick new ¦ git mv a.txt new ¦ git rm a.txt ¦ git init ¦ git tag v1 ¦ git branch new
"""
BEYOND = r"""
    # The environment
    env ¦ env -i ¦ env LC_ALL=C ¦ printenv ¦ set ¦ export ¦ declare -x ¦ declare -p TOKEN ¦ envsubst ¦ ps e
    # The system, and the shell's state
    date -s now ¦ date 0101 ¦ hostname 1 ¦ set -o keyword ¦ set -o ¦ exit PATH=0 ¦ wait -p a
    # Options that run or write something
    test -v 'a[$(id)]' ¦ [[ 'a[$(id)]' -ne 1 ]] ¦ [ -- = a -o -v a ] ¦ sort --compress-program=sh ¦ rg -z a
    rg --pre sh a ¦ find -fprint x ¦ find -delete ¦ find -- . -delete ¦ find -exec rm {} + ¦ file -C ¦ less a.txt
    tree -o x ¦ tree -Lo 2 x ¦ xxd -pl 5 a.txt ¦ shred a.txt ¦ env -S 'cat a\_../a.txt' ¦ LS
    # Outside the project, and protected files
    cat ../a.txt ¦ cat leak ¦ ls way-out/ ¦ cd .. ¦ echo ../* ¦ cat .env ¦ cp a.txt traps ¦ cp -t traps a.txt
    cat /proc/self/cwd/a.txt ¦ cat =ls ¦ cat /dev/tty ¦ mkdir -p ../new/../project/x ¦ time cd src && cat ../a.txt
    grep -r --include=.env a ¦ rg -g '*.pem' a ¦ git grep -e a .env ¦ git log -L1,2:.env ¦ git log -p ':(top).env'
    rg -g '*.{pem,key}' a ¦ rg -g '{a,.env*}' a
    # Files that name other files
    sha256sum -c list ¦ wc --files0-from=list ¦ find -files0-from list ¦ strings @list ¦ xargs cat < list
    jq --rawfile a list . ¦ echo ../a.txt | xargs cat
    # Expansions that become options or more words
    grep -e {a,../a.txt} ¦ grep -e"$(true)" -e ../a.txt ¦ cat <(true)$(cat list) ¦ cd odd && sort */x ¦ mkdir -p ./-o/x
    # Words that another version reads otherwise
    head a.txt -n ../a.txt ¦ uniq a.txt -c ¦ touch new -d ../x ¦ sed 'w x' -e p ¦ grep --context a ../a.txt
    sh -c '[[ a > b ]]' ¦ sh -c '[[ a || ./job.sh == 1 ]]'
    ls -I .. ¦ sed -ni '' /usr/include ¦ sed -i '' -n /usr/include ¦ du --exclude -d ..
    # Streams
    echo <a.txt >/dev/stdin ¦ echo 1<a.txt >/dev/stdout ¦ echo <a.txt 1<&0 >/dev/stdout ¦ rm /dev/null
    >& '$(./job.sh)' echo ¦ sed -i p /dev/null ¦ cat </dev/tcp/127.0.0.1/1
    # Folders
    rm -r src ¦ mv src new ¦ mv -t traps/new src ¦ mv src new -v ¦ git mv src new ¦ mv TMP new ¦ grep -r a TMP
    # git
    git push ¦ git fetch ¦ git pull ¦ git ls-remote ¦ git remote -v ¦ git remote add a b ¦ git config a.b c
    git config -l ¦ git -c a.b=c status ¦ git branch -u a/b ¦ git init --template=src ¦ git symbolic-ref HEAD a
    git diff --output=x ¦ git log --format --output=x ¦ git shortlog -n --output=x ¦ git diff --ext-diff
    git grep -Osh a ¦ git stash -- list ¦ git stash -p list ¦ git reflog expire ¦ git diff --no-index a.txt leak
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    (workspace := Workspace(tmp_path_factory.mktemp("levels").resolve())).build()
    return workspace


@pytest.fixture
def workspace(built, monkeypatch):
    monkeypatch.setenv("HOME", str(built.home))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return built


@pytest.mark.parametrize(
    ("rank", "table"), [*zip(Rank, (PLUMBING, READ, EDIT, RUN, BEYOND), strict=True)], ids=[each.name for each in Rank]
)
def test_each_command_needs_its_level(workspace, rank, table):
    lines = [line.strip() for line in table.strip().splitlines()]
    commands = [command for line in lines if line[0] != "#" for command in line.split(" ¦ ")]
    ranks = {command: workspace.rank(command.replace("TMP", str(workspace.temporary))) for command in commands}
    assert {command: found.name for command, found in ranks.items() if found != rank} == {}


def test_no_level_holds_in_a_bare_repository_inside_the_project(workspace):
    assert workspace.rank("git log", "bare/refs") == Rank.BEYOND


def test_only_plumbing_passes_where_there_is_no_project(workspace):
    assert [workspace.rank(command, workspace.home) for command in ("echo a | head", "ls")] == [
        Rank.PLUMBING,
        Rank.BEYOND,
    ]
