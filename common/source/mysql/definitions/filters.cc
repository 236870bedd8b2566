#include "common/source/mysql/definitions/filters.h"

#include <absl/strings/str_split.h>
#include <fnmatch.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/source/mysql/channel_status.h"
#include "common/source/mysql/definitions/readers.h"

namespace reckon::mysql {
namespace {

// The version of MySQL that renamed SHOW MASTER STATUS.
constexpr unsigned long kSaysBinaryLogSince = 80200;

std::vector<std::string> ItemsOf(const std::string& list) {
  return absl::StrSplit(list, ',', absl::SkipEmpty());
}

bool Lists(const std::string& list, const std::string& name) {
  return std::ranges::count(ItemsOf(list), name) > 0;
}

// The patterns are those of LIKE.
bool HasPatternFor(const std::string& list, const std::string& name) {
  return std::ranges::any_of(ItemsOf(list), [&](const std::string& like) {
    std::string glob;
    for (size_t i = 0; i < like.size(); ++i) {
      if (like[i] == '%' || like[i] == '_') {
        glob += like[i] == '%' ? '*' : '?';
      } else {
        if (like[i] == '\\' && i + 1 < like.size()) ++i;
        glob += {'\\', like[i]};
      }
    }
    return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
  });
}

// `prefix` is "replicate" or "binlog".
std::string DatabaseFilterOf(Facts& status, const std::string& prefix, const TableName& table) {
  if (const std::string name = prefix + "_do_db"; !status[name].empty())
    return Lists(status[name], table.schema) ? "" : name;
  return Lists(status[prefix + "_ignore_db"], table.schema) ? prefix + "_ignore_db" : "";
}

void Add(const TableName& table, const std::string& why, v1::Replication::Omission& omission) {
  omission.set_table(ValidUtf8(table.label()));
  omission.set_why(why);
}

absl::Status ReadLogFilters(Connection& connection, const CatalogScope& scope,
                            v1::Replication& replication) {
  const char* const sql = connection.IsMysqlSince(kSaysBinaryLogSince) ? "SHOW BINARY LOG STATUS"
                                                                       : "SHOW MASTER STATUS";
  ASSIGN_OR_RETURN(auto log, UnlessDenied(ReadRows(connection, sql)));
  if (!log || log->empty()) return absl::OkStatus();
  for (const TableName& table : scope.tables) {
    if (const std::string filter = DatabaseFilterOf(log->front(), "binlog", table); !filter.empty())
      Add(table, "the source's " + filter + " leaves it out", *replication.add_not_sent());
  }
  return absl::OkStatus();
}

}  // namespace

std::string ReplicaFilterOf(Facts& channel, const TableName& table) {
  if (std::string filter = DatabaseFilterOf(channel, "replicate", table); !filter.empty())
    return filter;
  const std::string name = table.qualified();
  if (Lists(channel["replicate_do_table"], name)) return "";
  if (Lists(channel["replicate_ignore_table"], name)) return "replicate_ignore_table";
  if (HasPatternFor(channel["replicate_wild_do_table"], name)) return "";
  if (HasPatternFor(channel["replicate_wild_ignore_table"], name))
    return "replicate_wild_ignore_table";
  for (const char* filter : {"replicate_do_table", "replicate_wild_do_table"}) {
    if (!channel[filter].empty()) return filter;
  }
  return "";
}

absl::Status ReadFilters(Connection& connection, const CatalogScope& scope, v1::Catalog& catalog) {
  v1::Replication& replication = *catalog.mutable_replication();
  RETURN_IF_ERROR(ReadLogFilters(connection, scope, replication));
  ASSIGN_OR_RETURN(auto channels, UnlessDenied(ReadChannelStatus(connection)));
  if (!channels) catalog.add_left_out("replication filters, which this user may not see");
  if (!channels || channels->empty()) return absl::OkStatus();
  replication.set_is_replica(true);
  for (const TableName& table : scope.tables) {
    const auto carries = [&](Facts& channel) { return ReplicaFilterOf(channel, table).empty(); };
    if (table.is_user_table && std::ranges::none_of(*channels, carries)) {
      Add(table, "the target's " + ReplicaFilterOf(channels->front(), table) + " leaves it out",
          *replication.add_not_received());
    }
  }
  return absl::OkStatus();
}

}  // namespace reckon::mysql
