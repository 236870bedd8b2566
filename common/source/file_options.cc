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

}  // namespace reckon
