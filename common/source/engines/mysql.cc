#include "common/source/engines/rows.h"
#include "common/source/mysql/mysql_database.h"
#include "common/source/mysql/mysql_writer.h"
#include "common/source/mysql/stream/change_log.h"
#include "common/source/mysql/stream/channel_log.h"

namespace reckon {
namespace {

bool Takes(std::string_view url) {
  return url.starts_with("mysql://") || url.starts_with("mariadb://");
}

absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& url) {
  ASSIGN_OR_RETURN(const mysql::Url parsed, mysql::Url::Parse(url));
  return OpenMysql(parsed, std::make_unique<mysql::ChannelLog>(parsed));
}

}  // namespace

constinit const Engine kMysqlEngine = {
    .takes = Takes,
    .open = Open,
    .open_writer = OpenMysqlWriter,
    .open_change_log = mysql::OpenChangeLog,
};

}  // namespace reckon
