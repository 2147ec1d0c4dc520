#include "sim/cli/workers.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <list>
#include <utility>

#include "sim/core/system.hpp"

namespace ringsim {
namespace {

[[noreturn]] void serve_tasks(int socket, const SweepTasks& tasks) noexcept {
  int task = 0;
  while (recv(socket, &task, sizeof task, MSG_WAITALL) == sizeof task) {
    const std::string line = tasks.work(task) + "\n";
    if (send(socket, line.data(), line.size(), MSG_NOSIGNAL) != std::ssize(line)) break;
  }
  _exit(0);
}

class Worker {
 public:
  explicit Worker(const SweepTasks& tasks) {
    std::array<int, 2> ends{};
    const pid_t parent = getpid();
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0) pid_ = fork();
    if (pid_ < 0) throw InputError(fmt::format("cannot start a worker: {}; give fewer --jobs", std::strerror(errno)));
    if (pid_ == 0) {
      close(ends[0]);
      end_with_parent();
      if (getppid() != parent) _exit(0);
      serve_tasks(ends[1], tasks);
    }
    close(ends[1]);
    socket_ = ends[0];
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    close(socket_);
    if (pid_ < 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  int socket() const { return socket_; }

  /// If the worker has died, the next receive() says so.
  void assign(int task) {
    task_ = task;
    reply_.clear();
    send(socket_, &task, sizeof task, MSG_NOSIGNAL);
  }

  enum class State { working, idle, dead };

  State receive(const SweepTasks& tasks) {
    std::array<char, 4096> buffer{};
    const ssize_t size = recv(socket_, buffer.data(), buffer.size(), 0);
    if (size <= 0) {
      int status = 0;
      waitpid(std::exchange(pid_, -1), &status, 0);
      tasks.on_worker_death(task_, WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                                       : fmt::format("exit status {}", WEXITSTATUS(status)));
      return State::dead;
    }
    reply_.append(buffer.data(), size);
    if (!reply_.ends_with('\n')) return State::working;
    reply_.pop_back();
    tasks.on_done(task_, reply_);
    return State::idle;
  }

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
  int task_ = 0;
  std::string reply_;
};

}  // namespace

void run_in_workers(const SweepTasks& tasks, int workers) {
  std::list<Worker> busy;
  auto next = tasks.points.begin();
  while (next != tasks.points.end() || !busy.empty()) {
    while (next != tasks.points.end() && std::ssize(busy) < workers) busy.emplace_back(tasks).assign(*next++);
    std::vector<pollfd> sockets;
    for (const Worker& worker : busy) sockets.push_back({worker.socket(), POLLIN, 0});
    if (poll(sockets.data(), sockets.size(), -1) < 0 && errno != EINTR) throw InternalError(std::strerror(errno));
    auto worker = busy.begin();
    for (const pollfd& socket : sockets) {
      Worker::State state = socket.revents == 0 ? Worker::State::working : worker->receive(tasks);
      if (state == Worker::State::idle && next != tasks.points.end()) {
        worker->assign(*next++);
        state = Worker::State::working;
      }
      worker = state == Worker::State::working ? std::next(worker) : busy.erase(worker);
    }
  }
}

}  // namespace ringsim
