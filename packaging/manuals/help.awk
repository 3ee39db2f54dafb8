# Reads the program's help, in which a line "@@ queues list" starts each topic. Then it copies the
# second file, and calls put() in place of its line @GENERATED@.
#
#   topics[1..topic_count]                        "" is the program itself
#   lines[topic, 1..line_count[topic]]            its help
#   words[topic]                                  what may follow it, each after a space
#   summary[topic]
#   short, long, value, meaning[topic, 1..option_count[topic]]

function trim(text) {
    gsub(/^ +| +$/, "", text)
    return text
}

function below(parent, word) {
    return trim(parent " " word)
}

function is_option(line) {
    return line ~ /^(  -[A-Za-z], |  |      )--[a-z]/
}

# The two columns of a line are at least two spaces apart.
function left_of(line) {
    line = trim(line)
    sub(/  .*/, "", line)
    return line
}

function right_of(line) {
    return trim(substr(trim(line), length(left_of(line)) + 1))
}

function takes_file(key) {
    return value[key] == "FILE"
}

function takes_directory(key) {
    return value[key] ~ /^DIR/
}

function add_word(word) {
    if (!index(words[topic] " ", " " word " "))
        words[topic] = words[topic] " " word
}

function add_option(line,    key, parts, first) {
    key = topic SUBSEP (++option_count[topic])
    split(left_of(line), parts, /,? /)
    first = parts[1] ~ /^--/ ? 1 : 2
    short[key] = first == 2 ? parts[1] : ""
    long[key] = parts[first]
    value[key] = parts[first + 1]
    meaning[key] = right_of(line)
}

# As in "stoatmq config check|show [OPTION]...".
function add_actions(line,    start, parts, choices, count, i) {
    start = "stoatmq " topic " "
    sub(/^Usage:/, "", line)
    line = trim(line)
    split(substr(line, length(start) + 1), parts, " ")
    if (index(line, start) != 1 || parts[1] !~ /^[a-z][a-z|-]*$/)
        return
    count = split(parts[1], choices, "|")
    for (i = 1; i <= count; i++)
        add_word(choices[i])
}

FNR != NR {
    if ($0 == "@GENERATED@")
        put()
    else
        print
    next
}

/^@@/ {
    topic = topics[++topic_count] = trim(substr($0, 3))
    heading = "Usage:"
    next
}

{ lines[topic, ++line_count[topic]] = $0 }
/^$/ { heading = "" }
/^[A-Z].*:$/ { heading = $0 }
is_option($0) { add_option($0) }
heading == "Usage:" { add_actions($0) }

heading == "Commands:" && topic == "" && /^  [a-z]/ {
    add_word($1)
    summary[$1] = right_of($0)
}
