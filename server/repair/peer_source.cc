#include "server/repair/peer_source.h"

#include <algorithm>

#include "common/repair/stored_table.h"
#include "common/row/join_values.h"
#include "common/row/row_encoder.h"

namespace reckon {
namespace {

bool AreStoredAlike(const v1::Header& one, const v1::Header& other) {
  const auto bytes = [](const v1::StoredTable::Column& column) {
    return column.SerializeAsString();
  };
  return one.stored().layout_id() == other.stored().layout_id() &&
         std::ranges::equal(one.stored().columns(), other.stored().columns(), {}, bytes, bytes);
}

}  // namespace

absl::StatusOr<std::unique_ptr<PeerSource>> PeerSource::Open(SourceLink& link, std::string table,
                                                             const TablePlan& target,
                                                             const std::stop_token& stop) {
  v1::SourceReads reads;
  reads.set_beyond_filter(!target.table.options.filter.empty());
  std::vector<v1::Header> headers;
  RETURN_IF_ERROR(link.Use(table, reads, stop, [&](Side& side) {
    headers = side.headers();
    return absl::OkStatus();
  }));
  const auto is_like_first = [&](const v1::Header& each) {
    return AreStoredAlike(each, headers.front());
  };
  if (!std::ranges::all_of(headers, is_like_first))
    return Fail(Reason::kIncompatible, "the source's shards do not store their columns alike");
  ASSIGN_OR_RETURN(Layout layout,
                   repair::LayoutOf(headers.front().stored(), target.layout.rules()));
  return std::make_unique<PeerSource>(link, std::move(table), reads, std::move(headers),
                                      std::move(layout), target.hasher);
}

bool PeerSource::is_filtered() const {
  return std::ranges::any_of(headers_,
                             [](const v1::Header& each) { return each.stored().is_filtered(); });
}

absl::Status PeerSource::Use(const v1::SourceReads& reads, const std::stop_token& stop,
                             absl::FunctionRef<absl::Status(Side&)> work) {
  return link_.Use(table_, reads, stop, [&](Side& side) {
    if (std::ranges::equal(side.headers(), headers_, AreStoredAlike)) return work(side);
    return Fail(Reason::kSchemaChanged, "the table's columns or key have changed");
  });
}

absl::Status PeerSource::ReadRows(const v1::SourceReads& reads, std::span<const WantedRow> wanted,
                                  absl::Duration writer_wait, RowVisitor visit,
                                  const std::stop_token& stop) {
  return Use(reads, stop, [&](Side& side) -> absl::Status {
    RETURN_IF_ERROR(side.AskForRows(wanted, writer_wait));
    for (size_t i = 0; i < wanted.size(); ++i) {
      ASSIGN_OR_RETURN(const CurrentRow row, side.ReadRow());
      RETURN_IF_ERROR(visit(row));
    }
    return side.EndAnswer();
  });
}

absl::Status PeerSource::ReadVerbatim(std::span<repair::Finding* const> findings,
                                      repair::VerbatimVisitor visit, const std::stop_token& stop) {
  v1::SourceReads reads = reads_;
  reads.set_verbatim(true);
  const auto read = [&](std::span<const WantedRow> wanted, RowVisitor take) {
    return ReadRows(reads, wanted, absl::ZeroDuration(), take, stop);
  };
  const auto check = [&](repair::Finding& finding, repair::VerbatimRow row) {
    // A row without values is outside of the filter, and must never pass for the confirmed one.
    if (row.state.copies > 0 && row.values.empty()) {
      row.state.version = finding.states[kSource].version + 1;
    } else if (row.state.copies > 0) {
      RETURN_IF_ERROR(CheckValues(row));
    }
    return visit(finding, row);
  };
  return repair::ReadVerbatim(read, kSource, findings, check);
}

absl::Status PeerSource::CheckValues(const repair::VerbatimRow& row) const {
  const size_t width = layout_.read_order().size();
  const std::vector<Value> values = SplitValues(row.values);
  RowEncoder encoder(layout_, hasher_);
  if (values.size() == 2 * width && JoinValues(values) == row.values &&
      encoder.Encode(LeadingValues(row.values, width)).ok() &&
      hasher_.FingerprintOf(encoder.row()) == row.state.fingerprint)
    return absl::OkStatus();
  return Fail(Reason::kProtocolError, "it sent a row whose values do not fit its fingerprint");
}

absl::Status PeerSource::ReadStates(std::span<const WantedRow> wanted, absl::Duration writer_wait,
                                    RowVisitor visit, const std::stop_token& stop) {
  return ReadRows(reads_, wanted, writer_wait, visit, stop);
}

absl::StatusOr<v1::Position> PeerSource::ReadPosition(const std::stop_token& stop) {
  v1::Position position;
  RETURN_IF_ERROR(Use(reads_, stop, [&](Side& side) -> absl::Status {
    v1::ExchangeRequest request;
    request.mutable_position();
    RETURN_IF_ERROR(side.Ask(request));
    ASSIGN_OR_RETURN(const std::vector<v1::Position> shards, side.ReadPositions());
    // Several shards have no one position, and so no mark that shows them all to be unwritten.
    if (shards.size() == 1) position = shards.front();
    return absl::OkStatus();
  }));
  return position;
}

absl::StatusOr<bool> PeerSource::IsEmpty(const std::stop_token& stop) {
  v1::SourceReads reads = reads_;
  reads.set_emptiness(true);
  bool is_empty = false;
  RETURN_IF_ERROR(Use(reads, stop, [&](Side& side) {
    is_empty = std::ranges::all_of(side.headers(),
                                   [](const v1::Header& each) { return each.stored().is_empty(); });
    return absl::OkStatus();
  }));
  return is_empty;
}

}  // namespace reckon
