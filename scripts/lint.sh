# shellcheck shell=bash
# Sourced by ./run: the static checks, and formatting.

# Formatters change their output between releases, so the version is fixed.
clang_format="clang-format-16"
clang_tidy="clang-tidy-16"

# Quickest first.
all_checks=(includes clang-format shell workflows python java clang-tidy)

# sources EXTENSION...: the project's files of those kinds, relative to the root, NUL-separated.
sources() {
  local extension
  for extension; do
    find bench capi include samples scripts src tests -type f -name "*.$extension" -print0
  done
}

native_sources() { sources c cpp h hpp cu cuh; }

lint_venv() { venv lint "${root:?}/scripts/lint-requirements.txt"; }

python_tool() { "${build:?}/venv/lint/bin/python" -m "$@"; }

needs_of_check() {
  case $1 in
    includes) echo python ;;
    clang-format) echo "$clang_format" ;;
    shell) echo shellcheck ;;
    workflows) echo shellcheck ;;
    python) echo venv ;;
    java) echo java ;;
    clang-tidy) echo engine samples python "$clang_tidy" ;;
    *) misuse "unknown check '$1'; the checks are: ${all_checks[*]}" ;;
  esac
}

check_includes() { python3 scripts/check_includes.py; }

check_clang_format() { native_sources | xargs -0 "$clang_format" --dry-run --Werror; }

check_shell() { sources sh | xargs -0 shellcheck run .ci/run; }

check_workflows() {
  local tool=$build/actionlint/bin/actionlint
  if has actionlint; then
    tool=actionlint
  elif [[ ! -x $tool ]] && has micromamba; then
    say "installing actionlint into build/actionlint with micromamba"
    micromamba create --quiet --yes --prefix "$build/actionlint" --override-channels \
      --channel conda-forge actionlint=1.7.12 >&2
  elif [[ ! -x $tool ]]; then
    say "skipped: this needs actionlint, or micromamba to fetch it, and Debian has neither"
    return
  fi
  "$tool" .github/workflows/*.yml
}

check_python() {
  local status=0
  lint_venv
  python_tool ruff format --check --quiet || status=1
  python_tool ruff check --quiet || status=1
  python_tool mypy --no-error-summary || status=1
  return "$status"
}

check_java() { maven --quiet spotless:check checkstyle:check; }

check_clang_tidy() {
  exclusively configure release
  python3 scripts/tidy.py --clang-tidy "$clang_tidy" --build "$build" --jobs "$(cores)"
}

# Runs every check that was asked for, even after one fails.
lint() {
  local check needs=() failed=() status
  (($#)) || set -- "${all_checks[@]}"
  for check; do
    needs+=("$(needs_of_check "$check")")
  done
  # shellcheck disable=SC2048,SC2086 # each entry is a list of words
  need ${needs[*]}
  for check; do
    say "lint: $check"
    # Inside an `if` or before `||`, bash would switch off -e for the whole check.
    set +e
    (
      set -e
      cd "$root" || exit
      "check_${check//-/_}"
    )
    status=$?
    set -e
    ((status == 0)) || failed+=("$check")
  done
  ((${#failed[@]} == 0)) || die "lint failed: ${failed[*]} (./run format mends the layout)"
  say "lint passed"
}

format_sources() (
  need "$clang_format" venv java
  lint_venv
  cd "$root" || exit
  native_sources | xargs -0 "$clang_format" -i
  python_tool ruff check --quiet --select I --fix
  python_tool ruff format --quiet
  maven --quiet spotless:apply
)
