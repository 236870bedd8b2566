#include "common/row/value_rules.h"

#include <fmt/format.h>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/row/number.h"

namespace reckon {
namespace {

constexpr absl::Time kEpoch = absl::FromUnixSeconds(946'684'800);

// An infinity, or so near one that rounding or a change of zone could overflow. No database holds
// the latter, but a file or a peer may. Both are left as they are.
bool IsBeyondRules(int64_t micros) {
  constexpr int64_t kMargin = 2 * kMicrosPerDay;
  return micros > kEndOfTime - kMargin || micros < kStartOfTime + kMargin;
}

int64_t ToPrecision(int64_t micros, int digits, bool truncate) {
  int64_t unit = kMicrosPerSecond;
  for (int i = 0; i < digits; ++i) unit /= 10;
  if (!truncate) micros += unit / 2;
  return micros - (micros % unit + unit) % unit;
}

Decimal ToScale(Decimal number, int scale, bool truncate) {
  const int64_t surplus = -number.exponent - scale;
  if (surplus <= 0) return number;
  const int64_t kept = std::ssize(number.digits) - surplus;
  const bool carries = !truncate && kept >= 0 && number.digits[kept] >= '5';
  number.digits = '0' + number.digits.substr(0, std::max<int64_t>(kept, 0));
  number.exponent = -scale;
  for (auto digit = number.digits.rbegin(); carries && ++*digit > '9'; ++digit) *digit = '0';
  return number;
}

}  // namespace

std::string ValueRules::text() const {
  std::vector<std::string> parts;
  if (timestamp_precision)
    parts.push_back(fmt::format("timestamp_precision={}", *timestamp_precision));
  if (number_scale) parts.push_back(fmt::format("number_scale={}", *number_scale));
  if (truncate) parts.emplace_back("truncate");
  if (zone) parts.push_back("zone=" + zone->name());
  if (trim_spaces) parts.emplace_back("trim_spaces");
  if (empty_as_null) parts.emplace_back("empty_as_null");
  if (date_order != DateOrder::kUnknown)
    parts.emplace_back(date_order == DateOrder::kDayFirst ? "date_order=dmy" : "date_order=mdy");
  if (decimal_mark != 0) parts.push_back(fmt::format("decimal_mark={}", decimal_mark));
  return fmt::format("{}", fmt::join(parts, " "));
}

void ValueRules::Apply(Value value, ByteWriter& out) const {
  ByteReader payload(value.payload);
  if (value.tag == Tag::kText) {
    if (trim_spaces)
      value.payload = value.payload.substr(0, value.payload.find_last_not_of(' ') + 1);
    if (empty_as_null && value.payload.empty()) value.tag = Tag::kNull;
  } else if ((value.tag == Tag::kTimestamp || value.tag == Tag::kTime) && timestamp_precision) {
    const auto micros = payload.Fixed<int64_t>();
    if (!IsBeyondRules(micros))
      return WriteTicks(value.tag, ToPrecision(micros, *timestamp_precision, truncate), out);
  } else if (IsNumber(value.tag) && number_scale) {
    if (const std::optional<Decimal> number = DecimalOf(value))
      return WriteDecimal(ToScale(*number, *number_scale, truncate), out);
  } else if (value.tag == Tag::kArray) {
    const int64_t lower_bound = UnZigZag(payload.Varint());
    ByteWriter elements;
    while (!payload.empty()) Apply(ReadValue(payload), elements);
    return WriteArray(lower_bound, elements.view(), out);
  }
  WriteValue(value, out);
}

int64_t ValueRules::InZone(int64_t micros) const {
  if (!zone || IsBeyondRules(micros)) return micros;
  const int64_t whole = ToPrecision(micros, 0, /*truncate=*/true);
  const absl::CivilSecond local = absl::CivilSecond(2000, 1, 1) + whole / kMicrosPerSecond;
  // In an hour that the clocks skip or repeat, standard time, as PostgreSQL has it.
  const absl::TimeZone::TimeInfo instants = zone->At(local);
  return absl::ToInt64Microseconds(std::max(instants.pre, instants.post) - kEpoch) +
         (micros - whole);
}

int64_t ValueRules::AsLocal(int64_t micros) const {
  if (!zone || IsBeyondRules(micros)) return micros;
  return micros + zone->At(kEpoch + absl::Microseconds(micros)).offset * kMicrosPerSecond;
}

absl::StatusOr<absl::TimeZone> ParseZone(std::string_view name) {
  absl::TimeZone zone;
  // "localtime" would differ from one machine to the next.
  if (name != "localtime" && !name.starts_with('/') && absl::LoadTimeZone(std::string(name), &zone))
    return zone;
  return Fail(Reason::kBadInput, "{} is not a time zone such as Europe/Berlin", Quoted(name));
}

absl::StatusOr<DateOrder> ParseDateOrder(std::string_view text) {
  if (text == "dmy" || text == "mdy")
    return text == "dmy" ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  return Fail(Reason::kBadInput, "it must be dmy or mdy");
}

absl::StatusOr<char> ParseDecimalMark(std::string_view text) {
  if (text == "." || text == ",") return text.front();
  return Fail(Reason::kBadInput, "it must be . or ,");
}

}  // namespace reckon
