#include "server/repair/source_link.h"

#include <algorithm>

#include "common/protocol/limits.h"

namespace reckon {

absl::Status SourceLink::Use(const std::string& table, const v1::SourceReads& reads,
                             const std::stop_token& stop,
                             absl::FunctionRef<absl::Status(Side&)> work) {
  v1::ExchangeRequest request;
  v1::Open& open = *request.mutable_open();
  open.set_min_version(kMinProtocolVersion);
  open.set_max_version(kMaxProtocolVersion);
  open.set_dataset(dataset_);
  open.set_table(table);
  *open.mutable_for_repair() = reads;
  if (cancel_.stop_requested() || opened_as_ != request.SerializeAsString()) side_.reset();
  if (!side_) cancel_ = {};

  const std::stop_callback pass_on(stop, [this] { cancel_.request_stop(); });
  absl::Status status = side_ ? absl::OkStatus() : Open(request);
  if (status.ok()) status = work(*side_);
  if (!status.ok()) side_.reset();
  return status;
}

absl::Status SourceLink::Open(const v1::ExchangeRequest& request) {
  ASSIGN_OR_RETURN(side_, peers_.OpenSide(peer_, cancel_.get_token()));
  opened_as_ = request.SerializeAsString();
  RETURN_IF_ERROR(side_->Ask(request));
  RETURN_IF_ERROR(side_->ReadHeader().status());
  is_too_old_ = !std::ranges::all_of(side_->headers(), &v1::Header::has_stored);
  if (is_too_old_) {
    return Fail(Reason::kIncompatible,
                "{} runs a version of reckond that cannot be repaired from; upgrade it", peer_);
  }
  return side_->ReadRoot([](uint64_t, uint64_t) {}).status();
}

absl::Status SourceLink::CheckServesRepairs(const std::string& table, const std::stop_token& stop) {
  const absl::Status opened = Use(table, {}, stop, [](Side&) { return absl::OkStatus(); });
  // Any other failure may be this table's alone, and will be in its summary.
  const Reason reason = ReasonOf(opened);
  const bool is_general = is_too_old_ || reason == Reason::kBadInput ||
                          reason == Reason::kNotFound || reason == Reason::kPeerUnavailable;
  return is_general ? opened : absl::OkStatus();
}

}  // namespace reckon
