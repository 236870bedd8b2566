#include "common/source/file_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <array>
#include <utility>

#include "common/base/text.h"

namespace reckon {
namespace {

constexpr auto kEscapeNames = std::to_array<std::pair<Escape, std::string_view>>(
    {{Escape::kBackslash, "backslash"}, {Escape::kQuote, "quote"}, {Escape::kNone, "none"}});

bool NamesAColumn(const Rules& rules) {
  return !rules.renames.empty() || !rules.exclude.empty() || !rules.types.empty();
}

}  // namespace

absl::StatusOr<Escape> ParseEscape(std::string_view text) {
  for (const auto& [escape, name] : kEscapeNames) {
    if (text == name) return escape;
  }
  return Fail(Reason::kBadInput, "it must be backslash, quote or none");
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
  for (const auto& [escape, name] : kEscapeNames) {
    if (reading.escape == escape) settings.push_back(fmt::format("escape={}", name));
  }
  if (reading.delimiter != 0) settings.push_back(fmt::format("delimiter={}", reading.delimiter));
  for (const std::string& column : reading.columns) settings.push_back("column=" + column);
  return settings;
}

absl::Status CheckFirstLines(const Schema& source, const Schema& target, const Rules& rules) {
  if (NamesAColumn(rules) || source.rules.empty() || target.rules.empty() ||
      source.rules == target.rules)
    return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "the files' first lines differ ({} against {}), and may be headers or rows; if the "
              "files have no header, name their columns with --columns a,b,c; if they have, name "
              "a column with --key, or with --type NAME=text",
              source.rules, target.rules);
}

absl::Status CheckFirstLine(const Schema& file, const Rules& rules) {
  std::string others = file.rules;
  for (const std::string& name : file.MatchNames())
    absl::StrReplaceAll({{Quoted(name), ""}}, &others);
  if (NamesAColumn(rules) || others.find('"') == std::string::npos) return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "the file's first line may be a header or a row; if it has no header, give the "
              "dataset `columns`; if it has, name a column in `key` or `types`");
}

}  // namespace reckon
