// The commands that are one file each in this folder. main.cc fills in their options.
#pragma once

#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "client/diff/options.h"
#include "client/output/format.h"
#include "client/rpc/endpoint.h"
#include "common/index/page_pool.h"
#include "common/report/report.h"
#include "common/row/hasher.h"
#include "common/row/layout.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// Gives `sink` a summary for each table and target. A failure means that some have none.
absl::Status RunReconcile(const Endpoint& endpoint, const v1::ReconcileRequest& request,
                          const EventSink& sink, const std::stop_token& stop);

// These two give `sink` a job's report: as far as it has come, or to its end.
absl::Status ShowJob(const Endpoint& endpoint, const std::string& id, const EventSink& sink,
                     const std::stop_token& stop);
absl::Status WatchJob(const Endpoint& endpoint, const std::string& id, const EventSink& sink,
                      const std::stop_token& stop);

absl::Status StartJob(const Endpoint& endpoint, const v1::ReconcileRequest& request, Format format,
                      const std::stop_token& stop);
absl::Status ListJobs(const Endpoint& endpoint, Format format, const std::stop_token& stop);
absl::Status CancelJob(const Endpoint& endpoint, const std::string& id, Format format,
                       const std::stop_token& stop);

absl::Status RunStatus(const Endpoint& endpoint, Format format, const std::stop_token& stop);

absl::Status RunRefresh(const Endpoint& endpoint, const std::string& dataset, Format format,
                        const std::stop_token& stop);

// Takes one of the two.
absl::Status RunUnfollow(const std::string& url, const std::filesystem::path& config_file,
                         const std::stop_token& stop);

struct IngestOptions {
  std::string dataset;
  std::string file = "-";
  // Each line is a row, and together they replace the table.
  bool snapshot = false;
  bool allow_empty = false;
  // Ends the last batch.
  std::optional<uint64_t> watermark;
};

absl::Status RunIngest(const Endpoint& endpoint, const IngestOptions& options, Format format,
                       const std::stop_token& stop);

}  // namespace reckon
