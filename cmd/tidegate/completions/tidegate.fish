# Completes tidegate in fish. With no suggestion, fish offers file names.
function __tidegate_suggest
    set -l words (commandline -opc)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    set -l current (commandline -ct)
    command -q $program; or return 1
    $program completion suggest ":$current" $words[2..] 2>/dev/null | string match -e \t
end
complete -c tidegate -f -n '__tidegate_suggest >/dev/null' -a '(__tidegate_suggest)'
