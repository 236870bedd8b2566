#include "common/source/mysql/socket_waits.h"

#include <absl/synchronization/mutex.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <map>

namespace reckon::mysql {
namespace {

constexpr int kUnwatchedMillis = 10'000;

// The library tells its hook only the descriptor. Watches are found by its inode, since a
// descriptor's number is used again as soon as the library closes it.
class Watches {
 public:
  static Watches& All() {
    static auto* const all = new Watches();
    return *all;
  }

  void Add(ino_t inode, Watch& watch) {
    absl::MutexLock lock(&mutex_);
    watches_[inode] = &watch;
  }
  void Remove(ino_t inode) {
    absl::MutexLock lock(&mutex_);
    watches_.erase(inode);
  }
  Watch* Find(ino_t inode) {
    absl::MutexLock lock(&mutex_);
    const auto found = watches_.find(inode);
    return found == watches_.end() ? nullptr : found->second;
  }

 private:
  absl::Mutex mutex_;
  std::map<ino_t, Watch*> watches_ ABSL_GUARDED_BY(mutex_);
};

ino_t InodeOf(int socket) {
  struct stat info {};
  fstat(socket, &info);
  return info.st_ino;
}

// Returns 1 once the socket is ready. Anything less fails the library's call.
int AwaitSocket(my_socket socket, my_bool is_read, int timeout_millis) {
  const short events = is_read != 0 ? POLLIN : POLLOUT;
  if (Watch* const watch = Watches::All().Find(InodeOf(socket))) {
    absl::StatusOr<bool> ready = false;
    while (ready.ok() && !*ready) ready = watch->Await(events);
    if (ready.ok()) return 1;
  } else {
    pollfd wanted{.fd = socket, .events = events};
    if (poll(&wanted, 1, std::max(timeout_millis, kUnwatchedMillis)) > 0) return 1;
  }
  errno = ETIMEDOUT;
  return 0;
}

}  // namespace

void BoundWaits(MYSQL* handle) { mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &AwaitSocket); }

WatchedSocket::WatchedSocket(MYSQL* handle)
    : watch_("MySQL", mysql_get_socket(handle)), inode_(InodeOf(mysql_get_socket(handle))) {
  const int socket = mysql_get_socket(handle);
  // On a blocking socket, OpenSSL would do the waiting itself.
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  // The kernel then notices within 30 s that the server's host is gone.
  for (const auto& [option, value] :
       {std::pair(TCP_KEEPIDLE, 15), {TCP_KEEPINTVL, 5}, {TCP_KEEPCNT, 3}})
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof value);
  Watches::All().Add(inode_, watch_);
}

WatchedSocket::~WatchedSocket() { Watches::All().Remove(inode_); }

}  // namespace reckon::mysql
