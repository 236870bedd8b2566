#include "common/source/csv/spelling_clues.h"

#include <algorithm>
#include <charconv>

#include "common/base/text.h"
#include "common/row/number.h"
#include "common/row/spelling.h"

namespace reckon::csv {
namespace {

constexpr int kMonths = 12;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsMark(char c) { return c == '.' || c == ','; }

// Whether the one mark of a number could be between thousands: one to three digits come before it,
// of which the first is not zero, and three after it.
bool MayGroup(std::string_view text, size_t mark) {
  const std::string_view after = text.substr(mark + 1);
  if (std::ranges::find_if_not(after, IsDigit) - after.begin() != 3) return false;
  const size_t first = std::ranges::find_if(text, IsDigit) - text.begin();
  return first < mark && mark - first <= 3 && text[first] != '0';
}

// An amount of money shows its decimal mark too, so whatever surrounds the digits is cut off.
std::string_view WithoutCurrency(std::string_view text) {
  while (!text.empty() && !IsDigit(text.back())) text.remove_suffix(1);
  while (!text.empty() && !IsDigit(text.front()) && !IsMark(text.front())) text.remove_prefix(1);
  return text;
}

bool ReadsWith(char decimal_mark, std::string_view text) {
  return (decimal_mark == '.' && ParseDecimal(text)) ||
         !PlainNumber(text, decimal_mark).value_or("").empty();
}

// Takes a number of one or two digits, and the marks that end it, off the start of a date.
std::optional<int> TakeDayOrMonth(std::string_view& text) {
  int number = 0;
  const size_t digits = std::from_chars(text.begin(), text.end(), number).ptr - text.begin();
  if (digits == 0 || digits > 2) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of("-/., ", digits), text.size()));
  return number;
}

}  // namespace

void SpellingClues::NumberColumn::Note(std::string_view text, LineNumber line) {
  text = WithoutCurrency(text);
  const size_t first = std::ranges::find_if(text, IsMark) - text.begin();
  if (first == text.size()) return;
  const size_t last = text.rend() - std::find_if(text.rbegin(), text.rend(), IsMark) - 1;
  char mark = text[last];
  // A mark that repeats is the one between thousands.
  if (first < last && text[first] == mark) mark = mark == '.' ? ',' : '.';
  const bool may_group = first == last && MayGroup(text, last);
  // The conversion itself refuses a comma that has two readings.
  if (may_group && mark == ',') return;
  Sighting& shown = mark == ',' ? comma : point;
  Sighting& sighting = may_group ? either : shown;
  if (!sighting && ReadsWith(mark, text)) sighting.Note(line);
}

absl::Status SpellingClues::NumberColumn::Check(char stated_mark) const {
  if (stated_mark == 0 && comma && (point || either)) {
    return Fail(Reason::kAmbiguousValue,
                "column {} shows a decimal comma on line {}, so the point on line {} may not be a "
                "decimal one; say which mark is for decimals with --decimal-mark (decimal_mark in "
                "a config)",
                Quoted(*name), comma.line(), std::min(point.line(), either.line()));
  }
  // Under that rule 1.5 is still read as a database prints it, while 1.234 becomes 1234.
  if (stated_mark == ',' && point && either && !comma) {
    return Fail(Reason::kAmbiguousValue,
                "column {} shows a decimal point on line {} and no decimal comma, yet "
                "--decimal-mark would put the point on line {} between thousands; leave that rule "
                "out, or export both sides with one mark",
                Quoted(*name), point.line(), either.line());
  }
  return absl::OkStatus();
}

void SpellingClues::DateColumn::Note(std::string_view text, LineNumber line) {
  std::string_view rest = text.substr(std::min(text.find_first_not_of(' '), text.size()));
  const std::optional<int> first = TakeDayOrMonth(rest);
  const std::optional<int> second = first ? TakeDayOrMonth(rest) : std::nullopt;
  if (!second || (*first > kMonths) == (*second > kMonths)) return;
  Sighting& sighting = *first > kMonths ? day_first : month_first;
  if (!sighting && !PlainDateOrTime(text, DateOrder::kUnknown).value_or("").empty())
    sighting.Note(line);
}

absl::Status SpellingClues::DateColumn::Check() const {
  if (!day_first || !month_first) return absl::OkStatus();
  return Fail(Reason::kAmbiguousValue,
              "column {} has the day first on line {} and the month first on line {}; say which "
              "is meant with --date-order (date_order in a config)",
              Quoted(*name), day_first.line(), month_first.line());
}

SpellingClues::SpellingClues(const Layout& layout, std::span<const size_t> places)
    : stated_mark_(layout.rules().decimal_mark) {
  const std::vector<size_t> order = layout.schema().EncodingOrder();
  for (size_t i = 0; i < order.size(); ++i) {
    const Column& column = layout.schema().columns[order[i]];
    const bool has_date = column.type == Type{Kind::kDate} || column.type == Type{Kind::kTimestamp};
    // Under a stated point or order, a value that is spelled otherwise stays text, and so differs.
    if (column.type == Type{Kind::kNumber} && stated_mark_ != '.')
      numbers_.push_back({places[i], &column.name});
    if (has_date && layout.rules().date_order == DateOrder::kUnknown)
      dates_.push_back({places[i], &column.name});
  }
}

void SpellingClues::Merge(const SpellingClues& other) {
  for (size_t i = 0; i < numbers_.size(); ++i) {
    numbers_[i].point.Merge(other.numbers_[i].point);
    numbers_[i].comma.Merge(other.numbers_[i].comma);
    numbers_[i].either.Merge(other.numbers_[i].either);
  }
  for (size_t i = 0; i < dates_.size(); ++i) {
    dates_[i].day_first.Merge(other.dates_[i].day_first);
    dates_[i].month_first.Merge(other.dates_[i].month_first);
  }
}

absl::Status SpellingClues::Check() const {
  for (const NumberColumn& column : numbers_) RETURN_IF_ERROR(column.Check(stated_mark_));
  for (const DateColumn& column : dates_) RETURN_IF_ERROR(column.Check());
  return absl::OkStatus();
}

}  // namespace reckon::csv
