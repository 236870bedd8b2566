#include "common/row/respelling.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/units.h"
#include "common/row/format.h"
#include "common/row/time_text.h"
#include "common/row/verbatim.h"

namespace reckon {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr size_t kDateBytes = std::string_view("2030-03-04").size();

std::string WithDecimals(std::string text, size_t at_least) {
  const size_t decimals = DecimalsIn(text, '.');
  if (decimals >= at_least) return text;
  return text + (decimals == 0 ? "." : "") + std::string(at_least - decimals, '0');
}

std::string InCaseOf(std::string_view like, std::string text) {
  if (std::ranges::none_of(like, absl::ascii_isupper)) return text;
  if (std::ranges::none_of(like, absl::ascii_islower)) return absl::AsciiStrToUpper(text);
  text.front() = absl::ascii_toupper(text.front());
  return text;
}

std::string NumberLike(Value value, std::string_view like, char decimal_mark) {
  std::string text = FormatValue(value);
  const std::string word = absl::AsciiStrToLower(std::string(like));
  for (const auto& [yes, no] :
       {std::pair("true", "false"), {"t", "f"}, {"yes", "no"}, {"y", "n"}, {"on", "off"}}) {
    if ((word == yes || word == no) && (text == "0" || text == "1"))
      return InCaseOf(like, text == "1" ? yes : no);
  }
  if (text.find_first_not_of("-.0123456789") != std::string::npos) return text;
  const size_t last_mark = like.find_last_of(".,");
  const bool by_comma = decimal_mark != 0
                            ? decimal_mark == ','
                            : last_mark != std::string_view::npos && like[last_mark] == ',' &&
                                  DecimalsIn(like.substr(last_mark), ',') != 3;
  // Only a zero at the end shows that the column has a fixed number of decimals.
  if (like.ends_with('0')) text = WithDecimals(text, DecimalsIn(like, by_comma ? ',' : '.'));
  if (by_comma) std::ranges::replace(text, '.', ',');
  return text;
}

// Takes text that begins with an ISO date.
std::string DateLike(std::string text, std::string_view like, DateOrder order) {
  const size_t first_mark = like.find_first_not_of(kDigits);
  if (text.size() < kDateBytes || text[4] != '-' || first_mark == std::string_view::npos ||
      first_mark == 0 || first_mark + 1 == like.size() ||
      !absl::ascii_isdigit(like[first_mark + 1]))
    return text;
  const char mark = like[first_mark];
  std::array parts = {text.substr(0, 4), text.substr(5, 2), text.substr(8, 2)};
  if (first_mark <= 2) {
    const bool day_first = order == DateOrder::kUnknown
                               ? ParseWhole<int>(like.substr(0, first_mark)) > 12
                               : order == DateOrder::kDayFirst;
    std::ranges::reverse(parts);
    if (!day_first) std::swap(parts[0], parts[1]);
  }
  return text.replace(0, kDateBytes, parts[0] + mark + parts[1] + mark + parts[2]);
}

std::string TimestampLike(int64_t instant, std::string_view like, const ValueRules& rules) {
  const size_t colon = like.find(':');
  const std::string_view clock = colon == std::string_view::npos ? "" : like.substr(colon);
  const std::string_view zone =
      NamesZone(like) ? clock.substr(clock.find_first_not_of("0123456789:.")) : "";
  if (instant == kEndOfTime || instant == kStartOfTime) return FormatTimestamp(instant);
  // What the clock shows at midnight UTC is the zone's offset.
  const int64_t local =
      zone.empty() ? rules.AsLocal(instant)
                   : instant - ParseTimestamp("2000-01-01 00:00" + std::string(zone)).value_or(0);
  std::string text = SqlText({Tag::kTimestamp, BytesOf(local)});
  if (text.ends_with("BC")) return text;
  if (clock.empty() && !like.empty() && local % kMicrosPerDay == 0) text.erase(text.find(' '));
  if (like.size() > kDateBytes && like[kDateBytes] == 'T') std::ranges::replace(text, ' ', 'T');
  return DateLike(WithDecimals(text, DecimalsIn(clock, '.')), like, rules.date_order) +
         std::string(zone);
}

}  // namespace

size_t DecimalsIn(std::string_view text, char mark) {
  const size_t point = text.find(mark);
  if (point == std::string_view::npos) return 0;
  return std::min(text.find_first_not_of(kDigits, point + 1), text.size()) - point - 1;
}

std::string SpellLike(Value value, std::string_view like, const ValueRules& rules) {
  if (IsNumber(value.tag)) return NumberLike(value, like, rules.decimal_mark);
  std::string text = SqlText(value);
  switch (value.tag) {
    case Tag::kUuid:
      if (like.size() == 2 * kUuidBytes) std::erase(text, '-');
      return std::ranges::any_of(like, absl::ascii_isupper) ? absl::AsciiStrToUpper(text) : text;
    case Tag::kTimestamp:
      return TimestampLike(Load<int64_t>(value.payload.data()), like, rules);
    case Tag::kDate:
      return DateLike(text, like, rules.date_order) +
             std::string(like.find(':') == kDateBytes + 3 ? like.substr(kDateBytes) : "");
    case Tag::kTime:
      return WithDecimals(text, DecimalsIn(like, '.'));
    case Tag::kArray:
      if (like.starts_with('[') && like.ends_with(']') && text.starts_with('{'))
        return '[' + text.substr(1, text.size() - 2) + ']';
      return text;
    default:
      return text;
  }
}

}  // namespace reckon
