#include "common/row/instants.h"

#include <absl/numeric/int128.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "common/base/status.h"
#include "common/row/time_text.h"

namespace reckon {
namespace {

constexpr std::array<std::pair<EpochUnit, std::string_view>, 4> kUnits = {
    {{EpochUnit::kSeconds, "s"},
     {EpochUnit::kMillis, "ms"},
     {EpochUnit::kMicros, "us"},
     {EpochUnit::kNanos, "ns"}}};

constexpr int kMicroDecimals = 6;
constexpr int kNanoDecimals = 9;
constexpr int kNanosPerMicro = 1000;
// In nanoseconds, this many digits reach 30,000 years from 1970.
constexpr int64_t kMaxNanoDigits = 21;

int DecimalsOf(EpochUnit unit) { return static_cast<int>(unit); }

}  // namespace

std::string_view NameOf(EpochUnit unit) {
  return std::ranges::find(kUnits, unit, [](const auto& each) { return each.first; })->second;
}

absl::StatusOr<EpochUnit> ParseEpochUnit(std::string_view name) {
  for (const auto& [unit, unit_name] : kUnits) {
    if (name == unit_name) return unit;
  }
  return Fail(Reason::kBadInput, "it must be s, ms, us or ns");
}

void WriteWithNanos(Tag tag, int64_t micros, int nanos, const ValueRules& rules, ByteWriter& out) {
  if (nanos == 0 || rules.timestamp_precision) {
    // A coarser precision rounds later, and a value must not be rounded twice.
    const bool carries = rules.timestamp_precision == kMicroDecimals && !rules.truncate &&
                         nanos >= kNanosPerMicro / 2;
    return WriteTicks(tag, micros + (carries ? 1 : 0), out);
  }
  const int64_t fraction = (micros % kMicrosPerSecond + kMicrosPerSecond) % kMicrosPerSecond;
  const int64_t whole = micros - fraction;
  std::string text = tag == Tag::kTime ? FormatTime(whole) : FormatTimestamp(whole);
  text.insert(text.find_last_not_of('Z') + 1, fmt::format(".{:06}{:03}", fraction, nanos));
  WriteText(text, out);
}

bool WriteFineTimestamp(std::string_view text, const ValueRules& rules, ByteWriter& out) {
  const size_t point = text.find('.', text.find(':'));
  if (point == std::string_view::npos) return false;
  const size_t start = point + 1 + kMicroDecimals;
  const size_t end = std::min(text.find_first_not_of("0123456789", point + 1), text.size());
  if (end <= start || end > point + 1 + kNanoDecimals) return false;
  const std::optional<int64_t> micros = ParseTimestamp(std::string(text).erase(start, end - start));
  if (!micros) return false;
  std::string nanos(text.substr(start, end - start));
  nanos.resize(kNanoDecimals - kMicroDecimals, '0');
  WriteWithNanos(Tag::kTimestamp, NamesZone(text) ? *micros : rules.InZone(*micros),
                 std::stoi(nanos), rules, out);
  return true;
}

bool WriteEpochTimestamp(Decimal count, EpochUnit unit, const ValueRules& rules, ByteWriter& out) {
  const int64_t zeros = count.exponent + kNanoDecimals - DecimalsOf(unit);
  if (!count.digits.empty() && (zeros < 0 || std::ssize(count.digits) + zeros > kMaxNanoDigits))
    return false;
  if (!count.digits.empty()) count.digits.append(zeros, '0');
  absl::int128 total = 0;
  for (const char digit : count.digits) total = total * 10 + (digit - '0');
  if (count.negative) total = -total;
  const auto nanos = static_cast<int>((total % kNanosPerMicro + kNanosPerMicro) % kNanosPerMicro);
  const auto micros = static_cast<int64_t>((total - nanos) / kNanosPerMicro);
  WriteWithNanos(Tag::kTimestamp, micros - kUnixMicrosAtZero, nanos, rules, out);
  return true;
}

std::optional<Decimal> EpochCountOf(Value timestamp, EpochUnit unit) {
  if (timestamp.tag != Tag::kTimestamp) return std::nullopt;
  const auto micros = Load<int64_t>(timestamp.payload.data());
  if (micros == kStartOfTime || micros >= kEndOfTime - kUnixMicrosAtZero) return std::nullopt;
  return ParseDecimal(
      fmt::format("{}e{}", micros + kUnixMicrosAtZero, DecimalsOf(unit) - kMicroDecimals));
}

}  // namespace reckon
