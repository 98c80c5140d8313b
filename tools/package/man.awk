# Turns --help into a man page. Its variables are set by man-pages.

function escaped(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  while (match(text, /`[^`]*`/)) {
    text = substr(text, 1, RSTART - 1) "\\fB" substr(text, RSTART + 1, RLENGTH - 2) "\\fR" \
      substr(text, RSTART + RLENGTH)
  }
  sub(/^ +/, "", text)
  return "\\&" text "\n"
}

# Such as "-o,--output FILE": the names in bold, and the value in italics.
function term(text,  names, value) {
  match(text, /^[^ []*/)
  names = substr(text, 1, RLENGTH)
  value = substr(text, RLENGTH + 1)
  gsub(/,/, ", ", names)
  return ".TP\n" escaped("`" names "`" (value == "" ? "" : "\001" value "\002"))
}

function in_italics(text) {
  gsub(/\001/, "\\fI", text)
  gsub(/\002/, "\\fR", text)
  return text
}

/^$/ { after_gap = 1; next }
/^Usage: / { synopsis = escaped(substr($0, 8)); next }
/^[A-Z].*:$/ && after_gap {
  if ($0 == "Subcommands:") lists = lists ".SH COMMANDS\n"
  else if (lists == "") lists = ".SH OPTIONS\n"
  if ($0 !~ /^(Options|Subcommands):$/) lists = lists ".SS " escaped(substr($0, 1, length - 1))
  next
}
# The help of a term that had its line to itself.
/^   / && lists != "" { lists = lists escaped($0); next }
/^  / && (lists != "" || description == "") {
  if (lists == "") lists = ".SH COMMANDS\n"
  row = substr($0, 3)
  gap = index(row, "  ")
  lists = lists in_italics(term(gap ? substr(row, 1, gap - 1) : row))
  if (gap) lists = lists escaped(substr(row, gap))
  next
}
{
  if (description != "") description = description (after_gap ? ".PP\n" : /^ / ? ".br\n" : "")
  description = description escaped($0)
  after_gap = 0
}

END {
  printf ".TH %s 1 %s \"%s\"\n.nh\n.ad l\n", toupper(name), date, source
  printf ".SH NAME\n%s \\- %s\n", name, tolower(substr(purpose, 1, 1)) substr(purpose, 2)
  printf ".SH SYNOPSIS\n%s.SH DESCRIPTION\n%s%s.SH SEE ALSO\n", synopsis, description, lists
  count = split(related, pages, " ")
  for (i = 1; i <= count; i++) printf ".BR %s (1)%s\n", pages[i], (i < count ? "," : "")
  print ".PP\nThe manual is installed in\n.IR share/doc/collect ."
}
