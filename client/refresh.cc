#include "client/commands.h"
#include "client/output/progress_bar.h"
#include "client/output/table_status.h"
#include "client/rpc/admin_calls.h"
#include "common/protocol/messages.h"

namespace reckon {

absl::Status RunRefresh(const Endpoint& endpoint, const std::string& dataset, Format format,
                        const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  v1::RefreshRequest request;
  request.set_dataset(dataset);
  ProgressBar progress;
  absl::Status first_failure;
  const absl::Status call =
      admin.Stream(&AdminCalls::Stub::Refresh, request, [&](const v1::RefreshResponse& event) {
        if (event.has_progress()) progress.Show(event.progress());
        if (!event.has_table()) return absl::OkStatus();
        progress.Hide();
        PrintTableStatus(dataset, event.table(), format, 0);
        if (event.table().has_failure())
          first_failure.Update(Within(event.table().table(), ToStatus(event.table().failure())));
        return FlushOutput();
      });
  progress.Hide();
  return call.ok() ? first_failure : call;
}

}  // namespace reckon
