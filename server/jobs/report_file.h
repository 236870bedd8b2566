#pragma once

#include <filesystem>
#include <span>

#include "common/base/file.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

using Events = google::protobuf::RepeatedPtrField<v1::ReconcileResponse>;

// A job's rows and summaries on disk, in sealed records. A record is one event, or several as a
// compressed ReadJobResponse. One thread appends; any number read what it has appended.
class ReportFile {
 public:
  static absl::StatusOr<ReportFile> Open(const std::filesystem::path& path, bool create);

  // Adds one record, and returns its bytes.
  absl::StatusOr<uint64_t> Append(std::span<const v1::ReconcileResponse> events) const;
  absl::Status Sync() const;

  // Reads the record at `offset`, and moves that past it. The record ends no later than `end`.
  absl::StatusOr<Events> Read(uint64_t& offset, uint64_t end) const;

 private:
  explicit ReportFile(Descriptor file) : file_(std::move(file)) {}

  Descriptor file_;
};

}  // namespace reckon
