#include "common/row/time_text.h"

#include <absl/strings/ascii.h>
#include <absl/time/civil_time.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace reckon {
namespace {

constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;

// Consumes text from the left. A step that does not match fails the whole reading.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool Skip(std::string_view literal) {
    if (!rest_.starts_with(literal)) return false;
    rest_.remove_prefix(literal.size());
    return true;
  }

  // Returns how many characters it passed.
  template <typename Predicate>
  size_t SkipWhile(Predicate holds) {
    const size_t count = std::ranges::find_if_not(rest_, holds) - rest_.begin();
    rest_.remove_prefix(count);
    return count;
  }

  void Expect(std::string_view literal) { Require(Skip(literal)); }
  void Require(bool condition) { ok_ = ok_ && condition; }

  int64_t Digits(size_t fewest, size_t most) {
    int64_t value = 0;
    size_t count = 0;
    for (; count < most && AtDigit(); ++count, rest_.remove_prefix(1)) {
      value = value * 10 + (rest_.front() - '0');
    }
    Require(count >= fewest);
    return value;
  }

  // 1 or -1; 0 if there is no sign.
  int Sign() {
    if (Skip("-")) return -1;
    return Skip("+") ? 1 : 0;
  }

  bool AtDigit() const { return !rest_.empty() && absl::ascii_isdigit(rest_.front()); }
  bool ok() const { return ok_; }

  template <typename T>
  std::optional<T> IfWhole(T value) const {
    return ok_ && rest_.empty() ? std::optional(value) : std::nullopt;
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

std::optional<int64_t> ParseInfinity(std::string_view text) {
  if (text == "infinity") return kEndOfTime;
  if (text == "-infinity") return kStartOfTime;
  return std::nullopt;
}

// Takes PostgreSQL's mark for an early year off the end.
bool TakeEra(std::string_view& text) {
  const bool early = text.ends_with(" BC");
  if (early) text.remove_suffix(3);
  return early;
}

int64_t ScanDate(Scanner& in, bool before_common_era) {
  const int sign = !before_common_era && in.Skip("-") ? -1 : 1;
  const int64_t year = sign * in.Digits(4, 5);
  in.Expect("-");
  const int64_t month = in.Digits(2, 2);
  in.Expect("-");
  const int64_t day = in.Digits(2, 2);
  const absl::CivilDay date(before_common_era ? 1 - year : year, month, day);
  in.Require(date.month() == month && date.day() == day);
  return date - absl::CivilDay(2000, 1, 1);
}

// What follows the hours and their colon.
int64_t ScanMinutesOnward(Scanner& in) {
  const int64_t minutes = in.Digits(2, 2);
  int64_t micros = 0;
  if (in.Skip(":")) {
    micros = in.Digits(2, 2) * kMicrosPerSecond;
    if (in.Skip(".") || in.Skip(",")) {
      in.Require(in.AtDigit());
      for (int64_t unit = kMicrosPerSecond / 10; unit > 0; unit /= 10) {
        micros += unit * in.Digits(0, 1);
      }
      while (in.Skip("0")) {
      }
    }
  }
  in.Require(minutes < 60 && micros < kMicrosPerMinute);
  return minutes * kMicrosPerMinute + micros;
}

int64_t ScanTime(Scanner& in) {
  const int64_t hours = in.Digits(2, 2);
  in.Expect(":");
  const int64_t micros = hours * kMicrosPerHour + ScanMinutesOnward(in);
  in.Require(micros <= kMicrosPerDay);
  return micros;
}

// What follows the time of a timestamp. An abbreviation such as CST names several zones, and
// programs disagree on the sign in UTC+1, so neither is read.
int64_t ScanOffset(Scanner& in) {
  const bool spaced = in.Skip(" ");
  int64_t offset = 0;
  if (const int sign = in.Sign(); sign != 0) {
    const int64_t hours = in.Digits(1, 2);
    in.Require(hours < 24);
    offset = sign *
             (hours * kMicrosPerHour + (in.Skip(":") || in.AtDigit() ? ScanMinutesOnward(in) : 0));
    // Go names the zone after its offset, which is what counts.
    if (in.Skip(" ")) in.Require(in.SkipWhile(absl::ascii_isupper) >= 3);
  } else if (!in.Skip("Z") && !in.Skip("UTC") && !in.Skip("GMT")) {
    in.Require(!spaced);
    return 0;
  }
  // So does Java, as in +01:00[Europe/Paris].
  if (in.Skip("[")) {
    in.SkipWhile([](char c) { return c != ']'; });
    in.Expect("]");
  }
  return offset;
}

}  // namespace

std::optional<int64_t> ParseDate(std::string_view text) {
  if (const auto infinity = ParseInfinity(text)) return infinity;
  const bool early = TakeEra(text);
  Scanner in(text);
  return in.IfWhole(ScanDate(in, early));
}

std::optional<int64_t> ParseTime(std::string_view text) {
  // MySQL's times run from -838 to 838 hours.
  Scanner in(text);
  const int sign = in.Skip("-") ? -1 : 1;
  const int64_t hours = in.Digits(2, 3);
  in.Expect(":");
  return in.IfWhole(sign * (hours * kMicrosPerHour + ScanMinutesOnward(in)));
}

std::optional<int64_t> ParseTimestamp(std::string_view text) {
  if (const auto infinity = ParseInfinity(text)) return infinity;
  const bool early = TakeEra(text);
  Scanner in(text);
  int64_t micros = ScanDate(in, early) * kMicrosPerDay;
  if (in.Skip("T") || in.Skip(" ")) {
    micros += ScanTime(in);
    micros -= ScanOffset(in);
  }
  return in.IfWhole(micros);
}

bool NamesZone(std::string_view text) {
  return text.find_first_of("ZUG+-", text.find(':')) != std::string_view::npos;
}

std::optional<Interval> ParseInterval(std::string_view text) {
  Scanner in(text);
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
  do {
    const int sign = in.Sign() < 0 ? -1 : 1;
    const int64_t count = in.Digits(1, 10);
    if (in.Skip(":")) {
      if (count >= INT64_MAX / kMicrosPerHour) return std::nullopt;
      micros = sign * (count * kMicrosPerHour + ScanMinutesOnward(in));
      break;
    }
    if (in.Skip(" year")) {
      months += sign * count * 12;
    } else if (in.Skip(" month") || in.Skip(" mon")) {
      months += sign * count;
    } else {
      in.Expect(" day");
      days += sign * count;
    }
    in.Skip("s");
    in.Require(std::in_range<int32_t>(months) && std::in_range<int32_t>(days));
  } while (in.ok() && in.Skip(" "));
  return in.IfWhole(Interval{micros, static_cast<int32_t>(days), static_cast<int32_t>(months)});
}

std::string FormatDate(int64_t days) {
  if (days == kEndOfTime) return "infinity";
  if (days == kStartOfTime) return "-infinity";
  const absl::CivilDay day = absl::CivilDay(2000, 1, 1) + days;
  return fmt::format("{}{:04}-{:02}-{:02}", day.year() < 0 ? "-" : "", std::abs(day.year()),
                     day.month(), day.day());
}

std::string FormatTime(int64_t micros) {
  const uint64_t size = micros < 0 ? -static_cast<uint64_t>(micros) : micros;
  std::string text = fmt::format("{}{:02}:{:02}:{:02}.{:06}", micros < 0 ? "-" : "",
                                 size / kMicrosPerHour, size / kMicrosPerMinute % 60,
                                 size / kMicrosPerSecond % 60, size % kMicrosPerSecond);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string FormatTimestamp(int64_t micros) {
  if (micros == kEndOfTime || micros == kStartOfTime) return FormatDate(micros);
  const int64_t remainder = micros % kMicrosPerDay;
  const int64_t borrow = remainder < 0 ? 1 : 0;
  return fmt::format("{}T{}Z", FormatDate(micros / kMicrosPerDay - borrow),
                     FormatTime(remainder + borrow * kMicrosPerDay));
}

std::string FormatInterval(const Interval& interval) {
  return fmt::format("{} mons {} days {}", interval.months, interval.days,
                     FormatTime(interval.micros));
}

}  // namespace reckon
