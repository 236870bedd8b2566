#include "common/repair/sequences.h"

#include <absl/numeric/int128.h>

#include "common/base/units.h"
#include "common/repair/repair.h"

namespace reckon::repair {

void SequenceMoves::Add(const RowWrite& write) {
  const std::vector<FillingSequence>& sequences = write.table->writable.sequences;
  if (sequences.empty() || write.after.empty()) return;
  const Row before = SplitValues(write.before);
  const Row after = SplitValues(write.after);
  for (const FillingSequence& sequence : sequences) {
    if (!HasOwnValues({&sequence.column, 1}, after, before)) continue;
    const auto has_column = [&](const std::vector<size_t>& index) {
      return std::ranges::count(index, sequence.column) > 0;
    };
    // An update moves the sequence only if the column is unique, since only then can the
    // sequence's next value collide with it.
    if (!before.empty() && std::ranges::none_of(write.table->writable.unique, has_column)) continue;
    const std::string spelled = Parameter::Of(after[sequence.column]).text;
    const std::optional<int64_t> key = ParseWhole<int64_t>(spelled.substr(0, spelled.find('.')));
    if (!key) continue;
    const auto is_beyond = [&](absl::int128 one, absl::int128 other) {
      return sequence.increment < 0 ? one < other : one > other;
    };
    // To pass a key at the end of its range, such as a sentinel, would use the sequence up.
    if (is_beyond(absl::int128(*key) + sequence.increment, sequence.last)) continue;
    const auto [move, is_new] = moves_.try_emplace(sequence.name);
    if (is_new || is_beyond(*key, move->second.past))
      move->second = {sequence.name, *key,
                      fmt::format("{}{}{}", sequence.move.before, *key, sequence.move.after)};
  }
}

std::vector<SequenceMove> SequenceMoves::List() const {
  std::vector<SequenceMove> moves;
  for (const auto& [name, move] : moves_) moves.push_back(move);
  return moves;
}

void RunAndNote(Writer& writer, const SequenceMove& move, RunResult& result) {
  std::vector<BoundSql> statements;
  for (const std::string& sql : writer.Opening({})) statements.push_back({sql});
  statements.push_back({move.sql});
  std::vector<uint64_t> rows;
  absl::Status ran = writer.Run(statements, rows);
  const bool has_moved = ran.ok() && rows.back() > 0;
  ran.Update(writer.Run(std::array{BoundSql{ran.ok() ? "COMMIT" : "ROLLBACK"}}, rows));
  if (!ran.ok()) {
    result.warnings.push_back(
        fmt::format("sequence {} was not moved: {}", move.sequence, MessageOf(ran)));
  } else if (has_moved) {
    result.moved_sequences[move.sequence] = move.past;
  }
}

}  // namespace reckon::repair
