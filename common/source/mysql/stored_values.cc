#include "common/source/mysql/stored_values.h"

#include <fmt/format.h>

#include <chrono>

namespace reckon::mysql {

void WriteTime(Kind kind, const MYSQL_TIME& time, ByteWriter& out) {
  using namespace std::chrono;
  const int64_t micros =
      ((time.hour * int64_t{60} + time.minute) * 60 + time.second) * kMicrosPerSecond +
      static_cast<int64_t>(time.second_part);
  if (kind == Kind::kTime) {
    const int64_t length = time.day * kMicrosPerDay + micros;
    return WriteTicks(Tag::kTime, time.neg != 0 ? -length : length, out);
  }
  const year_month_day date(year(static_cast<int>(time.year)), month(time.month), day(time.day));
  if (!date.ok()) {
    // A zero or impossible date is a value, as it is spelled.
    const std::string clock =
        fmt::format(" {:02}:{:02}:{:02}", time.hour, time.minute, time.second);
    return WriteText(
        fmt::format("{:04}-{:02}-{:02}{}{}", time.year, time.month, time.day,
                    kind == Kind::kDate ? "" : clock,
                    time.second_part == 0 ? "" : fmt::format(".{:06}", time.second_part)),
        out);
  }
  const int64_t days = (sys_days(date) - sys_days(year(2000) / 1 / 1)).count();
  kind == Kind::kDate ? WriteTicks(Tag::kDate, days, out)
                      : WriteTicks(Tag::kTimestamp, days * kMicrosPerDay + micros, out);
}

}  // namespace reckon::mysql
