#pragma once

#include <memory>
#include <string>

#include "common/repair/source_table.h"
#include "server/repair/source_link.h"

namespace reckon {

// A repair's source table that is read through a peer, which may have several shards. No answer is
// trusted. The link must outlive it.
class PeerSource final : public repair::SourceTable {
 public:
  // `table` is as in an Open, and `target` is the plan for this node's own copy.
  static absl::StatusOr<std::unique_ptr<PeerSource>> Open(SourceLink& link, std::string table,
                                                          const TablePlan& target,
                                                          const std::stop_token& stop);

  PeerSource(SourceLink& link, std::string table, v1::SourceReads reads,
             std::vector<v1::Header> headers, Layout layout, const Hasher& hasher)
      : link_(link),
        table_(std::move(table)),
        reads_(std::move(reads)),
        headers_(std::move(headers)),
        layout_(std::move(layout)),
        hasher_(hasher) {}

  const Layout& layout() const override { return layout_; }
  absl::Status ReadVerbatim(std::span<repair::Finding* const> findings,
                            repair::VerbatimVisitor visit, const std::stop_token& stop) override;
  absl::Status ReadStates(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                          RowVisitor visit, const std::stop_token& stop) override;
  absl::StatusOr<v1::Position> ReadPosition(const std::stop_token& stop) override;
  absl::StatusOr<bool> IsEmpty(const std::stop_token& stop) override;

  bool is_filtered() const;

  // Lends the source's side, on which positions and rows' states can be read.
  absl::Status WithSide(const std::stop_token& stop, absl::FunctionRef<absl::Status(Side&)> work) {
    return Use(reads_, stop, work);
  }

 private:
  // As SourceLink::Use(), but it fails if the table is no longer stored as it was.
  absl::Status Use(const v1::SourceReads& reads, const std::stop_token& stop,
                   absl::FunctionRef<absl::Status(Side&)> work);
  absl::Status ReadRows(const v1::SourceReads& reads, std::span<const WantedRow> wanted,
                        absl::Duration writer_wait, RowVisitor visit, const std::stop_token& stop);
  // Fails unless the row's values are, under layout(), those that its fingerprint stands for.
  absl::Status CheckValues(const repair::VerbatimRow& row) const;

  SourceLink& link_;
  const std::string table_;
  const v1::SourceReads reads_;
  // One for each shard, as of Open().
  const std::vector<v1::Header> headers_;
  const Layout layout_;
  const Hasher hasher_;
};

}  // namespace reckon
