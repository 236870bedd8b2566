#include "common/source/csv/first_line.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <string_view>

#include "common/row/time_text.h"
#include "common/row/value.h"
#include "common/source/csv/escapes.h"

namespace reckon::csv {
namespace {

// Anything outside of ASCII counts as a letter.
bool IsLetter(char c) { return absl::ascii_isalpha(c) || !absl::ascii_isascii(c); }

bool LooksLikeValue(std::string_view text) {
  const auto is_of_uuid = [](char c) { return absl::ascii_isxdigit(c) || c == '-'; };
  const size_t at_sign = text.find('@');
  return (std::ranges::any_of(text, absl::ascii_isdigit) && std::ranges::none_of(text, IsLetter)) ||
         (text.size() >= 2 * kUuidBytes && std::ranges::all_of(text, is_of_uuid)) ||
         (at_sign > 0 && text.find('.', at_sign) != std::string_view::npos) ||
         text == kEscapedNull || ParseTimestamp(text).has_value();
}

// The text with one zero for each run of digits, so that "A-17" and "A-203" come out equal.
std::string PatternOf(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (!absl::ascii_isdigit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('0')) {
      pattern += '0';
    }
  }
  return pattern;
}

}  // namespace

bool LooksLikeData(const Line& first, size_t place, std::span<const Line> below) {
  if (first[place].empty()) return false;
  const std::string pattern = PatternOf(first[place]);
  return LooksLikeValue(first[place]) || std::ranges::any_of(below, [&](const Line& line) {
           return place < line.size() && PatternOf(line[place]) == pattern;
         });
}

bool HasColumnOfValues(std::span<const Line> below) {
  for (size_t place = 0; !below.empty() && place < below.front().size(); ++place) {
    bool has_values = false;
    bool has_words = false;
    for (const Line& line : below) {
      if (place < line.size() && !line[place].empty())
        (LooksLikeValue(line[place]) ? has_values : has_words) = true;
    }
    if (has_values && !has_words) return true;
  }
  return false;
}

bool BeginWithIndex(std::span<const Line> below) {
  return !below.empty() && std::ranges::all_of(below, [](const Line& line) {
    return !line[0].empty() && std::ranges::all_of(line[0], absl::ascii_isdigit);
  });
}

}  // namespace reckon::csv
