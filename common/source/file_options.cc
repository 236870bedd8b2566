#include "common/source/file_options.h"

#include <absl/strings/ascii.h>

namespace reckon {

absl::StatusOr<Escape> ParseEscape(std::string_view text) {
  if (text == "backslash") return Escape::kBackslash;
  if (text == "quote") return Escape::kQuote;
  return Fail(Reason::kBadInput, "it must be backslash or quote");
}

absl::StatusOr<char> ParseDelimiter(std::string_view text) {
  if (text == "\t" || text == "\\t" || text == "tab") return '\t';
  if (text.size() == 1 && absl::ascii_ispunct(text[0]) && text != "\"" && text != "\\")
    return text[0];
  return Fail(Reason::kBadInput,
              "it must be `tab`, or one punctuation mark other than a quote or a backslash");
}

std::vector<std::string> DialectSettings(const ReadOptions& reading) {
  std::vector<std::string> settings;
  if (reading.escape != Escape::kUnknown)
    settings.emplace_back(reading.escape == Escape::kQuote ? "escape=quote" : "escape=backslash");
  if (reading.delimiter != 0) settings.push_back(fmt::format("delimiter={}", reading.delimiter));
  for (const std::string& column : reading.columns) settings.push_back("column=" + column);
  return settings;
}

absl::Status CheckFirstLines(const Schema& source, const Schema& target, const Rules& rules) {
  const bool names_a_column =
      !rules.renames.empty() || !rules.exclude.empty() || !rules.types.empty();
  if (names_a_column || source.rules.empty() || target.rules.empty() ||
      source.rules == target.rules)
    return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "the files' first lines differ ({} against {}), and may be headers or rows; if the "
              "files have no header, name their columns with --columns a,b,c; if they have, name "
              "a column with --key, or with --type NAME=text",
              source.rules, target.rules);
}

}  // namespace reckon
