#include "common/report/row_report.h"

#include <algorithm>
#include <utility>

#include "common/protocol/limits.h"
#include "common/row/format.h"

namespace reckon {
namespace {

google::protobuf::ArenaOptions LargeBlocks() {
  google::protobuf::ArenaOptions options;
  options.max_block_size = 64 << 10;
  return options;
}

}  // namespace

RowReport::RowReport(const RowDescriber& describer, PagePool& pool, const EventSink& sink,
                     v1::Summary& summary, uint64_t max_listed)
    : describer_(describer),
      sink_(sink),
      summary_(summary),
      keyless_rows_(pool),
      columns_(describer.schema()),
      room_(max_listed),
      arena_(LargeBlocks()) {
  summary.set_rules_id(describer.schema().Id());
}

absl::Status RowReport::Add(std::string_view key, const CurrentRow& source,
                            const CurrentRow& target, bool settled) {
  if (settled && describer_.has_key() && std::max(source.copies, target.copies) > 1) {
    return Fail(Reason::kDuplicateKey, "the key {} is on more than one shard of the {}",
                DescribeKey(describer_.schema(), key), source.copies > 1 ? "source" : "target");
  }
  const v1::Change change = settled ? ChangeBetween(source, target) : v1::CHANGE_UNSETTLED;
  Count(change, source, target);
  if (change == v1::CHANGE_CHANGED && !source.values.empty() && !target.values.empty() &&
      source.values != target.values)
    columns_.Add(source.values, target.values);
  if (room_ == 0) return absl::OkStatus();
  if (describer_.has_key()) {
    v1::Row& row = NewRow();
    describer_.Describe(key, source, target, row);
    row.set_change(change);
    return List(row);
  }
  v1::Row row = describer_.Describe(key, source, target);
  row.set_change(change);
  ByteWriter order;
  describer_.WriteOrder(key, std::max(source.values, target.values), order);
  return keyless_rows_.Add(order.view(), row.SerializeAsString());
}

absl::Status RowReport::AddBlocking(std::string_view key, const CurrentRow& source,
                                    const CurrentRow& target, v1::Change change) {
  Count(change, source, target);
  if (room_ == 0) return absl::OkStatus();
  v1::Row& row = NewRow();
  describer_.Describe(key, source, target, row);
  row.set_change(change);
  row.set_blocks_replication(true);
  if (change != v1::CHANGE_CHANGED) row.clear_columns();
  return List(row);
}

absl::Status RowReport::Finish() {
  RETURN_IF_ERROR(keyless_rows_.Drain([this](std::string_view record) {
    if (room_ == 0) return absl::OkStatus();
    v1::Row& row = NewRow();
    if (row.ParseFromArray(record.data(), static_cast<int>(record.size()))) return List(row);
    return Fail(Reason::kDiskError, "a temporary file is damaged");
  }));
  columns_.Finish(summary_);
  return Flush();
}

void RowReport::Count(v1::Change change, const CurrentRow& source, const CurrentRow& target) {
  const auto [fewer, more] = std::minmax(source.copies, target.copies);
  CountRows(change, describer_.has_key() ? 1 : std::max<uint64_t>(more - fewer, 1), summary_);
}

v1::Row& RowReport::NewRow() {
  if (batch_ == nullptr) {
    batch_ = v1::ReconcileResponse::default_instance().New(&arena_);
    batch_->mutable_rows()->set_table(summary_.table());
    batch_->mutable_rows()->set_peer(summary_.peer());
  }
  return *batch_->mutable_rows()->add_rows();
}

absl::Status RowReport::List(const v1::Row& row) {
  --room_;
  batch_bytes_ += row.ByteSizeLong();
  return batch_bytes_ < kDataFrameBytes ? absl::OkStatus() : Flush();
}

absl::Status RowReport::Flush() {
  if (batch_ == nullptr) return absl::OkStatus();
  absl::Status sent = sink_(*std::exchange(batch_, nullptr));
  batch_bytes_ = 0;
  arena_.Reset();
  return sent;
}

}  // namespace reckon
