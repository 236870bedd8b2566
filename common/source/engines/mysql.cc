#include "common/source/engines/mysql_database.h"
#include "common/source/engines/rows.h"
#include "common/source/mysql/mysql_writer.h"
#include "common/source/mysql/stream/change_log.h"

namespace reckon {
namespace {

bool Takes(std::string_view url) {
  return url.starts_with("mysql://") || url.starts_with("mariadb://");
}

}  // namespace

constinit const Engine kMysqlEngine = {
    .takes = Takes,
    .open = OpenMysql,
    .open_writer = OpenMysqlWriter,
    .open_change_log = mysql::OpenChangeLog,
};

}  // namespace reckon
