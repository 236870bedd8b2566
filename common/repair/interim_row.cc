#include "common/repair/interim_row.h"

#include <deque>

#include "common/row/number.h"

namespace reckon::repair {

std::string Placeholder(const WritableColumn& column, Tag tag, uint64_t number) {
  // A day in 1972, counted from 2000. Even a timestamp that counts from 1970 can hold it.
  constexpr int64_t kEarlyDay = -10'227;
  const auto count = static_cast<int64_t>(number);
  ByteWriter out;
  if (tag == kNumeral || IsNumber(tag)) {
    const double top =
        column.storage == WritableColumn::Storage::kFloat ? 15'999'999 : 1'999'999'999;
    WriteInteger(static_cast<int64_t>(std::min(column.most, top)) - count, out);
  } else if (tag == Tag::kDate) {
    WriteTicks(tag, 30 * kEarlyDay + count, out);
  } else if (tag == Tag::kTimestamp || tag == Tag::kTime) {
    const int64_t end = (tag == Tag::kTime ? 1 : kEarlyDay) * kMicrosPerDay;
    WriteTicks(tag, end - (count + 1) * kMicrosPerSecond, out);
  } else {
    const std::string text = fmt::format("{:~>{}}", number, kUuidBytes);
    const size_t length = std::min<uint64_t>(column.max_length, text.size());
    WriteValue({tag, std::string_view(text).substr(text.size() - length)}, out);
  }
  return std::string(out.view());
}

std::optional<std::string> InterimRow(const RowWrite& write, uint64_t number,
                                      bool includes_deletes) {
  const TargetTable& table = *write.table;
  if (table.key().empty()) return std::nullopt;
  const Row before = SplitValues(write.before);
  const Row after = SplitValues(write.after);
  const Row& start = before.empty() ? after : before;
  const std::vector<WritableColumn>& columns = table.writable.columns;
  const auto can_move = [&](size_t i) {
    return !columns[i].generated && !columns[i].insert_only &&
           std::ranges::count(table.key(), i) == 0;
  };

  Row interim = start;
  std::vector<bool> refers(columns.size());
  for (const ForeignKeyEnd& end : table.parents) {
    const bool moves =
        HasOwnValues(end.columns, before, after) || HasOwnValues(end.columns, after, before);
    for (const size_t i : end.columns) {
      refers[i] = true;
      if (moves && columns[i].nullable && can_move(i)) interim[i] = {};
    }
  }
  std::deque<std::string> placeholders;
  for (const std::vector<size_t>& index : table.writable.unique) {
    if ((after.empty() && !includes_deletes) || !HasOwnValues(index, before, after) ||
        std::ranges::any_of(index, [&](size_t i) { return interim[i] != before[i]; }))
      continue;
    // One column is enough to take the row out of the index's way. NULL is better than a
    // placeholder, and a placeholder must not go into a reference if that can be avoided.
    const size_t best = std::ranges::max(index, {}, [&](size_t i) {
      return std::tuple(can_move(i), columns[i].nullable, !refers[i],
                        after.empty() || before[i] != after[i]);
    });
    if (!can_move(best) || (after.empty() && refers[best] && !columns[best].nullable)) continue;
    placeholders.push_back(Placeholder(columns[best], before[best].tag, number));
    interim[best] = columns[best].nullable ? Value() : FirstValue(placeholders.back());
  }
  if (interim == start || interim == after) return std::nullopt;
  return JoinValues(interim);
}

}  // namespace reckon::repair
