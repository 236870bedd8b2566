// A replica's channels, as SHOW REPLICA STATUS gives them.
#pragma once

#include "common/source/mysql/status_rows.h"
#include "reckon/v1/position.pb.h"

namespace reckon::mysql {

// One row for each channel but those of a replication group, with its name as "channel_name". Where
// MySQL's coordinator only says that a worker has failed, the error is that worker's, if this user
// may see it. Fails if the user may not see the channels.
absl::StatusOr<std::vector<Facts>> ReadChannelStatus(Connection& connection);

// The applier's error may quote a row only `with_values`.
v1::Position::Channel ChannelOf(Facts& status, bool with_values);

// Whether that error is still the coordinator's.
inline bool HidesWorkersError(Facts& status) {
  return status["last_sql_error"].starts_with("Coordinator ");
}

}  // namespace reckon::mysql
