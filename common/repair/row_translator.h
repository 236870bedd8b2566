#pragma once

#include "common/repair/row_write.h"

namespace reckon::repair {

// Works out which values make a row of the target compare equal to the source's, where the two may
// have other types and spellings. What it is given must outlive it. No I/O.
class RowTranslator {
 public:
  RowTranslator(const Layout& source, const TargetTable& target);

  // Each argument is a stored row followed by its verbatim values. `target_row` is empty if the
  // target lacks the row. Returns the verbatim row that the target should have: only the columns
  // that differ are changed. Fails, and names the column, if one cannot hold the source's value,
  // or with kAmbiguousValue if a write would rest on a guess.
  absl::StatusOr<std::string> Translate(std::string_view source_row,
                                        std::string_view target_row) const;

 private:
  // Fails unless a file's cell, with this doubt, may be written over the canonical value
  // `held`. That is empty for a new row.
  absl::Status CheckBlank(size_t place, Value stored, Value doubt, std::string_view held) const;
  // A value that shows how the target's column spells its values, or NULL if none is known. The
  // best one is `present`, which is about to be replaced.
  Value Exemplar(size_t place, Value present) const;
  // The encoded values that the target's column might be given, the best first. An empty one stands
  // for a spelling that does not exist.
  std::vector<std::string> Candidates(size_t place, Value stored, Value verbatim, Value meaning,
                                      Value like) const;
  // The verbatim value that the column at this place of the layout has to be given.
  absl::StatusOr<std::string> TranslateValue(size_t place, Value stored, Value verbatim,
                                             std::string_view canonical, Value like) const;

  const Layout& source_;
  // The source's layout without the rules that round or trim. Such a rule says which values are
  // equal, and must not change what is written.
  Layout lossless_;
  const TargetTable& target_;
};

}  // namespace reckon::repair
