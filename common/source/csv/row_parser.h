#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/synchronization/mutex.h>

#include "common/source/csv/empty_cells.h"
#include "common/source/csv/escape_clues.h"
#include "common/source/csv/header.h"
#include "common/source/csv/records.h"
#include "common/source/csv/spelling_clues.h"
#include "common/source/database.h"
#include "common/source/files/format.h"

namespace reckon::csv {

absl::Status AtLine(uint64_t line, const absl::Status& status);

// `text` begins on `first_line`.
absl::Status CheckEncoding(std::string_view text, uint64_t first_line);

using files::KeySet;

// Turns whole records into stored rows: all, or `only` those with certain keys. What it is given
// must outlive it. Thread-safe.
class RowParser {
 public:
  // `start` is the text that follows the header, as far as it has been read. It need not last.
  RowParser(const Header& header, std::string_view start, const RowRequest& request,
            const KeySet* only);

  absl::StatusOr<RowBatch> Parse(std::string_view records, uint64_t first_line);
  // Once every record has been parsed: fails if the file as a whole has a second reading, which
  // makes the rows that it gave worthless.
  absl::Status Finish() const;
  // What the records have shown so far, to be held against other files of the table.
  SpellingClues spellings() const;

 private:
  struct Clues {
    EscapeClues escapes;
    SpellingClues spellings;
  };

  // Returns false for a blank record, which is passed over. `index` is as for CheckIndex().
  absl::StatusOr<bool> CheckRecord(std::span<const Cell> cells,
                                   std::optional<uint64_t>& index) const;
  // Fails for a cell of a file with backslashes that has two readings even so.
  absl::Status CheckEscaped(std::span<const Cell> cells) const;
  bool IsNull(const Cell& cell) const;
  bool IsBlank(std::span<const Cell> cells) const;
  absl::Status CheckShape(std::span<const Cell> cells) const;
  // `last` is the index of the record before, if that is known, and becomes that of this one.
  absl::Status CheckIndex(const Cell& cell, std::optional<uint64_t>& last) const;
  // Gives the cells that hold a blob's own bytes the spelling \x00ff, which is kept in `spellings`.
  void SpellBlobs(std::span<Cell> cells, std::vector<std::string>& spellings) const;
  // Whether the record is sure to pass CheckRecord(), as nearly all do.
  bool IsOrdinary(std::span<const Cell> cells) const;
  // False only for a record whose key is sure not to be among `only_`.
  bool MayBeWanted(std::span<const Cell> cells) const;
  void WriteCell(const Cell& cell, std::string& scratch, ByteWriter& out) const;
  // The same for those at `places`, and quicker for the cells that lie within `records`.
  void WriteCells(std::span<const Cell> cells, std::span<const size_t> places,
                  std::string_view records, std::string& scratch, ByteWriter& out) const;
  void WriteVerbatim(std::span<const Cell> cells, LineNumber line, EscapeClues& clues,
                     std::string& scratch, ByteWriter& out) const;

  const Header& header_;
  const KeySet* only_;
  size_t key_width_;
  const ReadOptions& reading_;
  bool empty_is_null_;
  bool rows_may_be_empty_;
  EmptyCellDoubts doubts_;
  // Among a record's cells: the columns of the layout, the verbatim ones, those with no name, and
  // the end of the named.
  std::vector<size_t> places_;
  std::vector<size_t> verbatim_;
  std::vector<size_t> unnamed_;
  size_t width_ = 0;
  // The places of the columns that can hold empty text or no bytes.
  absl::flat_hash_set<size_t> strings_;
  // The places of the columns that may hold a blob's own bytes, as mysql writes them.
  std::vector<size_t> blobs_;
  // The header's folder values, which follow each record's own cells.
  std::vector<Cell> folder_cells_;
  // Each part of the file starts from a copy of the first, and is merged into the second.
  const Clues no_clues_;
  mutable absl::Mutex mutex_;
  Clues clues_ ABSL_GUARDED_BY(mutex_) = no_clues_;
};

}  // namespace reckon::csv
