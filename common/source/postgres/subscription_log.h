#pragma once

#include "common/source/applier_log.h"
#include "common/source/postgres/sessions.h"

namespace reckon::postgres {

// A subscription as an applier, and its slot on the publisher as its backlog. The sessions must
// outlive it.
class SubscriptionLog final : public ApplierLog {
 public:
  explicit SubscriptionLog(Sessions& sessions) : sessions_(sessions) {}

  absl::StatusOr<v1::ApplierDetail> InspectApplier(const TableName& table, const std::string& name,
                                                   bool with_values,
                                                   const std::stop_token& stop) override;
  absl::StatusOr<std::vector<std::vector<std::string>>> ListUniqueKeys(
      const TableName& table, const std::stop_token& stop) override;
  absl::StatusOr<BacklogGap> ReadBacklog(const BacklogRequest& request, ChangeVisitor visit,
                                         const std::stop_token& stop) override;

 private:
  // Waits until every commit that is visible now can be decoded.
  absl::Status AwaitFlush(const std::stop_token& stop);

  Sessions& sessions_;
  // The end of the log at the last such wait.
  uint64_t awaited_offset_ = 0;
};

}  // namespace reckon::postgres
