#pragma once

#include "common/source/applier_log.h"
#include "common/source/mysql/url.h"

namespace reckon::mysql {

// A replica's channel as an applier, and its source's binary log as its backlog. Each call has
// connections of its own, since reading the log uses one up.
class ChannelLog final : public ApplierLog {
 public:
  explicit ChannelLog(Url url) : url_(std::move(url)) {}

  absl::StatusOr<v1::ApplierDetail> InspectApplier(const TableName& table, const std::string& name,
                                                   bool with_values,
                                                   const std::stop_token& stop) override;
  absl::StatusOr<std::vector<std::vector<std::string>>> ListUniqueKeys(
      const TableName& table, const std::stop_token& stop) override;
  absl::StatusOr<BacklogGap> ReadBacklog(const BacklogRequest& request, ChangeVisitor visit,
                                         const std::stop_token& stop) override;

 private:
  Url url_;
};

}  // namespace reckon::mysql
