#pragma once

#include <stop_token>

#include "common/repair/verbatim_rows.h"

namespace reckon::repair {

// The source's copy of one table, which a repair only reads. It need not be in a database that this
// process can reach. Not thread-safe.
class SourceTable {
 public:
  virtual ~SourceTable() = default;

  // How the source's stored rows become canonical.
  virtual const Layout& layout() const = 0;

  // Visits the row of each finding, with a verbatim value for each of the layout's columns.
  virtual absl::Status ReadVerbatim(std::span<Finding* const> findings, VerbatimVisitor visit,
                                    const std::stop_token& stop) = 0;

  // As Replica::ReadRows(), but without the rows' values.
  virtual absl::Status ReadStates(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                                  RowVisitor visit, const std::stop_token& stop) = 0;

  virtual absl::StatusOr<v1::Position> ReadPosition(const std::stop_token& stop) = 0;

  virtual absl::StatusOr<bool> IsEmpty(const std::stop_token& stop) = 0;
};

}  // namespace reckon::repair
