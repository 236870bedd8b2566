#include "common/repair/lagging_sequences.h"

#include "common/base/text.h"

namespace reckon::repair {

absl::Status AddLaggingSequences(DatabasePool& target, const TableName& table,
                                 const std::stop_token& stop, v1::Summary& summary) {
  ASSIGN_OR_RETURN(const auto database, target.Borrow(stop));
  ASSIGN_OR_RETURN(const auto sequences, database->FindLaggingSequences(table, stop));
  for (const LaggingSequence& lagging : sequences) {
    v1::Sequence& sequence = *summary.add_lagging_sequences();
    sequence.set_name(ValidUtf8(lagging.name));
    sequence.set_column(ValidUtf8(lagging.column));
    sequence.set_next(lagging.next);
    sequence.set_used(lagging.used);
  }
  return absl::OkStatus();
}

}  // namespace reckon::repair
