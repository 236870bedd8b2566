#pragma once

#include <optional>

#include "common/repair/row_translator.h"
#include "common/repair/verbatim_rows.h"

namespace reckon::repair {

// Decides what is written for each finding of one table. What it is given must outlive it. No I/O.
class WritePlanner {
 public:
  WritePlanner(const Layout& source, bool source_is_filtered, const TargetTable& target)
      : source_(source),
        source_is_filtered_(source_is_filtered),
        target_(target),
        translator_(source, target) {}

  // Takes both sides' rows as they have just been read. Returns the finding's first write, or else
  // nothing, having noted in the finding why it is skipped. Fails if the source has two readings.
  absl::StatusOr<std::optional<RowWrite>> Plan(Finding& finding, const VerbatimRow& source,
                                               const VerbatimRow& target);

 private:
  const Layout& source_;
  bool source_is_filtered_;
  const TargetTable& target_;
  RowTranslator translator_;
  // How many rows have been supplied by PlaceholderRow().
  uint64_t placeholders_ = 0;
};

}  // namespace reckon::repair
