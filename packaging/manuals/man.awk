function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/\^/, "\\(ha", text)
    return (text ~ /^\./ ? "\\&" : "") text
}

function put_term(term) {
    print ".TP\n\\fB" roff(term) "\\fR"
}

function put_line(line, is_first) {
    if (sub(/^Usage: */, "", line) && line == "")
        return
    if (line ~ /^ *stoatmq / || is_option(line) || line ~ /^  [^ ]+  +[^ ]/) {
        put_term(left_of(line))
        if (right_of(line) != "")
            print roff(right_of(line))
        return
    }
    if (is_first)
        print ".PP"
    print (line ~ /^[A-Z][a-z ]*:$/ ? "\\fI" line "\\fR" : roff(trim(line)))
}

# Lists of options that many commands share are printed once.
function put_paragraph(topic, first, last,    i, text) {
    for (i = first; i <= last; i++)
        text = text lines[topic, i] "\n"
    if (text in first_in && last - first > 5) {
        put_line(lines[topic, first], 1)
        print "as for \\fBstoatmq " roff(first_in[text]) "\\fR."
        return
    }
    first_in[text] = topic
    for (i = first; i <= last; i++)
        put_line(lines[topic, i], i == first)
}

function put_topic(topic,    i, first) {
    first = 1
    for (i = 1; i <= line_count[topic] + 1; i++) {
        if (lines[topic, i] != "")
            continue
        if (i > first)
            put_paragraph(topic, first, i - 1)
        first = i + 1
    }
}

# Most actions are in the help of their command.
function has_own_help(topic,    parts) {
    return split(topic, parts, " ") == 1 ||
           (index(lines[topic, 1], "Usage: stoatmq " topic) == 1 && lines[topic, 1] != lines[parts[1], 1])
}

function put(    t) {
    print ".SH USAGE"
    put_topic("")
    print ".SH COMMANDS"
    for (t = 2; t <= topic_count; t++) {
        if (has_own_help(topics[t])) {
            print ".SS \"stoatmq " roff(topics[t]) "\""
            put_topic(topics[t])
        }
    }
}

BEGIN { print ".TH STOATMQ 1 \"" date "\" \"" version "\" \"User Commands\"" }
