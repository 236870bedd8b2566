#include "common/source/key_bounds.h"

#include <fmt/format.h>

#include <any>

#include "common/base/units.h"

namespace reckon {
namespace {

// That the key's first columns equal those of the bound.
std::string EqualUpTo(const KeyOrder& order, const KeyBound& bound, size_t columns) {
  std::string condition;
  for (size_t place = 0; place < columns; ++place)
    condition += " AND " + order.compared(place, "=") + bound.literals[place];
  return condition;
}

// That the key's columns from `first` on are above the bound's, or else at most those.
std::string Beyond(const KeyOrder& order, const KeyBound& bound, size_t first, bool above) {
  const char* const last_sign = above ? ">" : "<=";
  if (order.compare_row)
    return " AND " + order.compare_row(first, last_sign, std::span(bound.literals).subspan(first));
  const auto compare = [&](size_t place, const char* sign) {
    return order.compared(place, sign) + bound.literals[place];
  };
  size_t place = bound.literals.size() - 1;
  std::string condition = compare(place, last_sign);
  while (place-- > first) {
    // The first comparison is implied by the others. It is for planners that cannot see that.
    condition = fmt::format("{} AND ({} OR {} AND {})", compare(place, above ? ">=" : "<="),
                            compare(place, above ? ">" : "<"), compare(place, "="), condition);
  }
  return " AND " + condition;
}

// Empty if the keys are not dense enough to tell.
absl::StatusOr<KeyCursor> GuessCut(const KeyBound& after, const std::string& condition,
                                   uint64_t rows, KeyProbe probe) {
  ASSIGN_OR_RETURN(KeyCursor cut, probe(condition, 0, kSampledKeys - 1));
  auto* const bound = std::any_cast<KeyBound>(&cut);
  if (bound == nullptr) return KeyCursor();
  const std::optional<int64_t> start = ParseWhole<int64_t>(after.literals[0]);
  const std::optional<int64_t> sampled = ParseWhole<int64_t>(bound->literals[0]);
  const auto end = start && sampled ? ExtrapolateKey(*start, *sampled, rows) : std::nullopt;
  if (!end) return KeyCursor();
  bound->literals[0] = std::to_string(*end);
  return cut;
}

}  // namespace

absl::Status CheckOrderStamp(const TablePart& part, std::string_view order_stamp) {
  for (const KeyCursor* end : {&part.after, &part.last}) {
    const auto* const bound = std::any_cast<KeyBound>(end);
    if (bound != nullptr && bound->order_stamp != order_stamp)
      return Fail(Reason::kScanInterrupted, "the table was altered while it was being read");
  }
  return absl::OkStatus();
}

std::string RangeCondition(const KeyOrder& order, const TablePart& part) {
  const auto* const after = std::any_cast<KeyBound>(&part.after);
  const auto* const last = std::any_cast<KeyBound>(&part.last);
  // An index scan ends only where the first column that it compares has passed the bound. Were
  // that column the same in all rows, each part would read on to the table's end.
  size_t shared = 0;
  while (after != nullptr && last != nullptr && shared + 1 < after->literals.size() &&
         after->literals[shared] == last->literals[shared])
    ++shared;
  std::string condition;
  if (after != nullptr)
    condition = EqualUpTo(order, *after, shared) + Beyond(order, *after, shared, /*above=*/true);
  if (last != nullptr) condition += Beyond(order, *last, shared, /*above=*/false);
  return condition;
}

absl::StatusOr<KeyCursor> FindCutByProbing(const KeyOrder& order, const TablePart& range,
                                           uint64_t rows, KeyProbe probe) {
  const std::string condition = RangeCondition(order, range);
  const auto* const after = std::any_cast<KeyBound>(&range.after);
  if (after == nullptr) return probe(condition, 0, rows - 1);
  if (order.is_one_integer && !range.last.has_value() && rows > 2 * kSampledKeys) {
    ASSIGN_OR_RETURN(KeyCursor cut, GuessCut(*after, condition, rows, probe));
    if (cut.has_value()) return cut;
  }
  // Such an index would begin at the first row that has the bound's first value. So look first
  // among the rows that share as many columns with the bound as possible.
  for (size_t shared = after->literals.size() - 1; !order.seeks_whole_bound && shared > 0;
       --shared) {
    const std::string near =
        EqualUpTo(order, *after, shared) + Beyond(order, *after, shared, /*above=*/true);
    ASSIGN_OR_RETURN(KeyCursor cut, probe(near + condition, shared, rows - 1));
    if (cut.has_value()) return cut;
  }
  return probe(condition, 0, rows - 1);
}

std::optional<int64_t> ExtrapolateKey(int64_t after, int64_t sampled, uint64_t rows) {
  int64_t span = 0;
  int64_t end = 0;
  if (__builtin_sub_overflow(sampled, after, &span) || span <= 0 ||
      span > kMaxKeyStep * int64_t{kSampledKeys} ||
      __builtin_add_overflow(after, span * (rows / kSampledKeys), &end))
    return std::nullopt;
  return end;
}

}  // namespace reckon
