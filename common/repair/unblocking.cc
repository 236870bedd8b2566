#include "common/repair/unblocking.h"

#include <map>

#include "common/protocol/fate.h"
#include "common/repair/column_model.h"
#include "common/repair/interim_row.h"

namespace reckon::repair {
namespace {

using Remedy = BlockingRow::Remedy;

void Mark(const BlockingRow& blocking, Finding& finding) {
  finding.blocking = &blocking;
  finding.is_changing = false;
  if (blocking.remedy == Remedy::kRemove) finding.states[kSource] = {};
  if (blocking.remedy == Remedy::kPlaceholder) finding.states[kSource] = {.copies = 1};
  if (blocking.remedy == Remedy::kNone) finding.skip = {Skip::Why::kUnsure, blocking.doubt};
}

// An encoded value that the column is likely to accept.
std::string AnyValue(const TargetTable& table, size_t index, uint64_t number) {
  static const std::map<Kind, Tag> kTags = {
      {Kind::kNumber, Tag::kPositive}, {Kind::kTimestamp, Tag::kTimestamp},
      {Kind::kDate, Tag::kDate},       {Kind::kTime, Tag::kTime},
      {Kind::kUuid, Tag::kUuid},       {Kind::kBytes, Tag::kBytes}};
  const WritableColumn& column = table.writable.columns[index];
  const Kind kind = table.columns()[index].type.kind;
  const auto has_column = [&](const std::vector<size_t>& unique) {
    return std::ranges::count(unique, index) > 0;
  };
  ByteWriter out;
  if (column.nullable) {
    WriteNull(out);
  } else if (!column.members.empty()) {
    WriteText(column.members.front(), out);
  } else if (kind == Kind::kJson) {
    WriteText("{}", out);
  } else {
    return Placeholder(column, kTags.contains(kind) ? kTags.at(kind) : Tag::kText,
                       std::ranges::any_of(table.writable.unique, has_column) ? number : 0);
  }
  return std::string(out.view());
}

}  // namespace

void MarkBlockingRows(TableWork& work) {
  if (!work.stopped || work.stopped->follower != kTarget) return;
  std::map<std::string_view, const BlockingRow*> by_key;
  for (const BlockingRow& row : work.stopped->rows) by_key[row.key] = &row;
  for (Finding& finding : work.findings) {
    if (const auto row = by_key.find(finding.key); row != by_key.end()) Mark(*row->second, finding);
  }
}

absl::StatusOr<std::string> PlaceholderRow(const Layout& source, const TargetTable& target,
                                           const BlockingRow& blocking, uint64_t number) {
  const Layout& layout = target.plan.layout;
  Row known = SplitValues(blocking.logged_row);
  known.resize(layout.read_order().size(), {kUnknownValue});
  if (!layout.converts_key()) std::ranges::copy(SplitValues(blocking.key), known.begin());

  std::vector<std::string> values(known.size());
  Row row(target.columns().size(), {kUnset});
  for (size_t place = 0; place < known.size(); ++place) {
    const size_t index = layout.read_order()[place];
    const Column& column = target.columns()[index];
    const Column& origin = source.table().columns[source.read_order()[place]];
    ByteWriter held;
    const bool is_known =
        known[place].tag != kUnknownValue && origin.type == column.type &&
        PredictStoredValue(column, target.writable.columns[index], origin, known[place], held);
    if (!is_known && place < layout.key_width())
      return Fail(Reason::kIncompatible, "it is not known how the target would store this key");
    values[place] = is_known ? std::string(held.view()) : AnyValue(target, index, number);
    row[index] = FirstValue(values[place]);
  }
  return JoinValues(row);
}

bool CanUnblock(const std::deque<TableWork>& tables) {
  bool is_blocked = false;
  for (const TableWork& work : tables) {
    for (const Finding& each : work.findings) {
      if (each.has_remedy(Remedy::kNone)) return false;
      is_blocked = is_blocked || each.blocking != nullptr;
    }
  }
  return is_blocked;
}

void HoldBackPlaceholders(std::deque<TableWork>& tables) {
  const auto needs_delete = [](const TableWork& work) {
    return std::ranges::any_of(
        work.findings, [](const Finding& each) { return each.has_remedy(Remedy::kRemove); });
  };
  if (std::ranges::none_of(tables, needs_delete)) return;
  for (TableWork& work : tables) {
    for (Finding& each : work.findings) {
      if (each.has_remedy(Remedy::kPlaceholder))
        each.skip = {
            Skip::Why::kNeedsDelete,
            "it is of use only once --delete removes the other rows that block replication"};
    }
  }
}

void ExplainHowToResume(std::deque<TableWork>& tables) {
  const auto was_blocked = [](const TableWork& work) {
    return work.is_being_unblocked && !work.stopped->rows.empty();
  };
  const auto is_still_blocked = [](const TableWork& work) {
    const auto is_mended = [](const Finding& each) { return each.blocking && each.written > 0; };
    return work.stopped && std::cmp_less(std::ranges::count_if(work.findings, is_mended),
                                         work.stopped->rows.size());
  };
  const bool is_unblocked = std::ranges::none_of(tables, is_still_blocked);
  for (TableWork& work : tables) {
    if (!was_blocked(work)) continue;
    const std::string& how = work.stopped->applier.how_to_resume();
    std::string& message = *work.summary.mutable_failure()->mutable_message();
    message = is_unblocked ? fmt::format(
                                 "the rows that blocked replication are repaired; {}; then compare "
                                 "again, since the rows that lag were left alone",
                                 how)
                           : fmt::format("{}; once no row blocks it, {}", message, how);
  }
}

}  // namespace reckon::repair
