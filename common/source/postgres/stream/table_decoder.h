#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "common/source/change_stream.h"
#include "common/source/postgres/pgoutput.h"
#include "common/source/postgres/stream/capture.h"

namespace reckon::postgres {

// Turns pgoutput's messages about one table into calls of a sink. No I/O. Not thread-safe.
class TableDecoder {
 public:
  // `index` is the table's number at the sink.
  TableDecoder(std::shared_ptr<const PostgresCapture> capture, size_t index)
      : capture_(std::move(capture)), index_(index) {}

  // Returns whether the row has to be looked up, because the message lacks some of its values.
  bool Decode(const Relation& relation, const RowChange& change, ChangeSink& sink);
  void Decode(const Truncate& truncate, ChangeSink& sink) const;

  // The relation has been described again.
  void Forget(uint32_t relation) { places_.erase(relation); }

  const TableDescription& description() const { return capture_->description(); }

 private:
  static constexpr size_t kAbsent = SIZE_MAX;

  absl::StatusOr<bool> DecodeOrFail(const Relation& relation, const RowChange& change,
                                    ChangeSink& sink);
  // For each column of the layout, its place in the relation's tuples.
  const std::vector<size_t>& PlacesIn(const Relation& relation);
  // Writes the columns at these places to row_, taking omitted values from `earlier`. It stops at
  // the first that the message does not give, and returns whether there was none. The key must be
  // there.
  absl::StatusOr<bool> WriteRow(std::span<const size_t> places, std::span<const Field> fields,
                                std::span<const Field> earlier);

  std::shared_ptr<const PostgresCapture> capture_;
  size_t index_;
  std::map<uint32_t, std::vector<size_t>> places_;
  ByteWriter row_;
};

}  // namespace reckon::postgres
