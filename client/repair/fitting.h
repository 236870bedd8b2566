// Which values make a target's row equal the source's. No I/O.
#pragma once

#include "client/repair/change.h"

namespace reckon {

// Writes what a scan would read from this column while it holds the verbatim value.
void WriteScanned(const TargetTable& table, size_t column, Value verbatim, ByteWriter& out);

// The stored row of a verbatim one, or its first `width` values.
std::string ScannedRow(const TargetTable& table, const Row& verbatim, size_t width);

// Whether the converted columns of a row that was read back store the very values that were written
// to them. No conversion has a part in this.
bool HoldsWhatWasSent(const Change& change, std::string_view stored_row);

// Turns the source's rows into the target's. What it is given must outlive it.
class Fitter {
 public:
  Fitter(const Layout& source, const TargetTable& target);

  // Each is a stored row followed by its verbatim values, and the target's may be empty. Gives the
  // target's row, with each column that differs set so that it no longer does. Fails, and names
  // the column, if one cannot be.
  absl::StatusOr<std::string> Fit(std::string_view source_row, std::string_view target_row) const;

 private:
  // A value that shows how the target's column spells them, or NULL: at best the one it replaces.
  Value Exemplar(size_t place, Value present) const;
  // Encoded values that the target's column might be given, the best first. Some may be empty.
  std::vector<std::string> Offers(size_t place, Value stored, Value verbatim, Value meaning,
                                  Value like) const;
  // The verbatim value that the column at this place has to be given.
  absl::StatusOr<std::string> FitValue(size_t place, Value stored, Value verbatim,
                                       std::string_view canonical, Value like) const;

  const Layout& source_;
  // It rounds and trims nothing, since a rule says what is equal and not what to write.
  Layout lossless_;
  const TargetTable& target_;
};

}  // namespace reckon
