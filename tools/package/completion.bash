# Bash completion for collect. It asks the program itself for commands, options and events, so it
# fits whichever version is being typed. It needs the bash-completion package.

# Offers those lines of standard input that go on from the last comma of $cur.
_collect_offer() {
  local last=${cur##*[,\{]} line
  while read -r line; do
    [[ $line != "$last"* ]] || COMPREPLY+=("${cur%"$last"}$line")
  done
  __ltrim_colon_completions "$cur"
}

_collect_events() {
  "$1" list --no-desc 2>/dev/null | awk '/^$/ { exit } { print $1 } $2 == "OR" { print $3 }'
}

# Prints a line for each name of each option: the name, and what it takes as the next word.
_collect_options() {
  "$@" --help 2>/dev/null | awk -F '  +' '/^  -/ {
    split($2, term, " "); sub(/\[.*/, "", term[1])
    for (i = split(term[1], names, ","); i > 0; i--) print names[i], term[2]
  }'
}

_collect_value() {
  case $2 in
    EVENT*) _collect_offer < <(_collect_events "$1") ;;
    PIDS) _collect_offer < <(cd /proc && compgen -G '[0-9]*') ;;
    USER) _collect_offer < <(compgen -u) ;;
    FOLDER) _filedir -d ;;
    FILE) _filedir ;;
  esac
}

_collect() {
  # shellcheck disable=SC2034 # _init_completion sets them all.
  local cur prev words cword program=${1/#\~/$HOME} name value at
  _init_completion -n := || return
  if ((cword == 1)) || [[ ${words[1]} == help ]]; then
    _collect_offer < <("$program" --help | awk '/^  [a-z]/ { print $1 }')
    [[ $cur != -* ]] || _collect_offer < <(printf '%s\n' --help --version)
    return
  fi

  local usage command=("$program" "${words[1]}")
  usage=$("${command[@]}" --help 2>/dev/null)
  # Such as `sched`, whose next word chooses among its actions.
  if [[ ${usage%%$'\n'*} == *' ACTION '* ]]; then
    if ((cword == 2)); then
      _collect_offer < <(awk '/^  [a-z]/ { print $1 }' <<<"$usage")
      return
    fi
    command+=("${words[2]}")
    usage=$("${command[@]}" --help 2>/dev/null)
  elif [[ ${words[1]} == trace && ${words[2]} == record ]] && ((cword > 2)); then
    command+=(record)
  fi
  usage=${usage%%$'\n'*}
  local -A takes=()
  while read -r name value; do takes[$name]=$value; done < <(_collect_options "${command[@]}")

  for ((at = ${#command[@]}; at < cword; at++)); do
    name=${words[at]}
    # Where a command may follow, the options end at the first other word.
    [[ $usage != *COMMAND* || ($name == -?* && $name != --) ]] || break
    [[ $name == -?* ]] || continue
    # In a cluster such as -ae, the last letter is the one that takes the next word.
    [[ ! $name =~ ^-[a-zA-Z]+$ || ${takes[${name:0:2}]:-} ]] || name=-${name: -1}
    if [[ ${takes[$name]:-} ]] && ((++at == cword)); then
      _collect_value "$program" "${takes[$name]}"
      return
    fi
  done

  if ((at == cword)) && [[ $cur == --*=* ]]; then
    name=${cur%%=*} cur=${cur#*=}
    _collect_value "$program" "${takes[$name]:-}"
  elif ((at == cword)) && [[ $cur == -* ]]; then
    _collect_offer < <(printf '%s\n' "${!takes[@]}")
  elif [[ $usage == *COMMAND* ]]; then
    [[ $at == "$cword" || ${words[at]} != -- ]] || ((at++))
    # Bash itself splits words at colons and equals signs too, and so counts more of them.
    local offset=0 word
    for word in "${words[@]:0:at}"; do
      while [[ $word ]]; do word=${word#"${COMP_WORDS[offset]}"} offset=$((offset + 1)); done
    done
    _command_offset "$offset"
    # After `trace`, the word is a program to run, or else this action.
    [[ ${words[1]} != trace || $cword != 2 || record != "$cur"* ]] || COMPREPLY+=(record)
  elif [[ $usage == *PATTERN* ]]; then
    _collect_value "$program" EVENTS
  elif [[ $usage == *FILE* ]]; then
    _filedir
  fi
}

complete -F _collect collect
