# shellcheck shell=bash
# Completion for bash, and for zsh after bashcompinit. It asks the program, so it knows this machine's plugins.

_gemmdock_plugins() { "$1" plugins 2>/dev/null | awk '/^[A-Za-z0-9_]+ [^ ]+ \(|^ / { print $1 }'; }

# Bash ends a word at "=", so a value follows its key as a word of its own.
_gemmdock_shape() {
  local word=${COMP_WORDS[COMP_CWORD]} key=${COMP_WORDS[COMP_CWORD - 1]}
  if [[ $key == = ]]; then key=${COMP_WORDS[COMP_CWORD - 2]}; elif [[ $word != = ]]; then key=; fi
  case $word,${key##*,} in
    *,*,*) printf "${word%,*},%s= " routine type uplo side diag alpha beta data layout ;;
    *,routine) echo gemm syrk syrkx syr2k herk symm trmm trsm ;;
    *,type) echo float32 complex64 ;;
    *,uplo) echo lower upper ;;
    *,side) echo left right ;;
    *,diag) echo nonunit unit ;;
    *,layout) echo column row ;;
  esac
}

_gemmdock() {
  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} choices=
  local previous=${COMP_WORDS[COMP_CWORD - 1]}
  if [[ $word == = || $previous == = ]]; then previous=--shape; fi
  case $previous in
    --shape)
      choices=$(_gemmdock_shape)
      word=${word#=}
      compopt -o nospace 2>/dev/null
      ;;
    --device) choices="auto cpu cuda" ;;
    --accuracy) choices="strict fp32 tf32" ;;
    --mode) choices="cold warm graph" ;;
    --validate) choices="standard quick whole" ;;
    --backend) choices="cuda cpu" ;;
    --language) choices="c++ c" ;;
    --data) choices="ordinary hard $("$program" families | awk 'NR > 1 { print $1 }')" ;;
    --plugin | --baseline) choices="auto all baseline $(_gemmdock_plugins "$program")" ;;
    *)
      if ((COMP_CWORD == 1)); then
        choices=$("$program" --help | awk '/^  [a-z]+  / { print $1 }')
      elif [[ $word == -* ]]; then
        choices=$("$program" "$command" --help 2>/dev/null | grep -oE '^  (-[a-z],)?--[a-z-]+' | grep -oE -e '--.*')
      elif [[ $previous != -* && ($command == check || $command == compare) ]]; then
        choices=$(_gemmdock_plugins "$program")
      fi
      ;;
  esac
  # shellcheck disable=SC2207 # The choices hold no spaces, and zsh has no mapfile.
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _gemmdock gemmdock
