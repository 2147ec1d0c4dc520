#include "sim/ui/http_server.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "ringsim/errors.hpp"

namespace ringsim {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Tcp = asio::ip::tcp;
using Message = http::request<http::string_body>;

/// With any port, since ssh may forward another to this one.
bool is_loopback_host(std::string_view host) {
  if (const std::size_t colon = host.find_last_not_of("0123456789"); colon < host.size() && host[colon] == ':')
    host = host.substr(0, colon);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

/// Any site can make a browser send requests here, and can point a name of its own at 127.0.0.1.
std::optional<HttpResponse> refusal_of(const Message& request) {
  const std::string host(request[http::field::host]);
  if (request.count(http::field::host) != 1 || !is_loopback_host(host))
    return http_error(403, "the Host must be 127.0.0.1 or localhost");
  const bool needs_origin = request.method() != http::verb::get || request.count(http::field::origin) > 0;
  if (needs_origin && std::string(request[http::field::origin]) != "http://" + host)
    return http_error(403, "the Origin must be this server's own page");
  return std::nullopt;
}

/// One request and its response. All but the service's own work runs on the thread of the event loop.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, const HttpService& service, asio::io_context& loop, asio::thread_pool& workers)
      : socket_(std::move(socket)), service_(service), loop_(loop), workers_(workers), deadline_(loop) {}

  void start() {
    parser_.body_limit(service_.limits.body_bytes);
    set_deadline(service_.limits.transfer);
    // In two steps, since Boost 1.74 overlooks the limit where a body arrives together with its header.
    http::async_read_header(socket_, buffer_, parser_, then(&Connection::on_header));
  }

  void close() {
    work_.request_stop();
    deadline_.cancel();
    error_code already_closed;
    socket_.close(already_closed);
  }

 private:
  using Handler = std::function<void(const error_code&, std::size_t)>;

  Handler then(void (Connection::*next)(const error_code&)) {
    return [self = shared_from_this(), next](const error_code& error, std::size_t) { ((*self).*next)(error); };
  }

  void set_deadline(std::chrono::milliseconds time) {
    deadline_.expires_after(time);
    deadline_.async_wait([self = shared_from_this()](const error_code& cancelled) {
      if (!cancelled) self->on_deadline();
    });
  }

  void on_deadline() {
    if (!is_working_) return close();
    work_.request_stop();
    send(http_error(503, fmt::format("this takes over {:g} s, which is the page's limit; run the command instead",
                                     service_.limits.work.count() / 1e3)));
  }

  void on_header(const error_code& error) {
    if (error) return refuse_unread(error);
    if (auto refusal = refusal_of(parser_.get())) {
      watch_client({});
      return send(std::move(*refusal));
    }
    http::async_read(socket_, buffer_, parser_, then(&Connection::on_body));
  }

  void refuse_unread(const error_code& error) {
    if (error == http::error::end_of_stream || error == asio::error::operation_aborted) return close();
    watch_client({});
    if (error == http::error::body_limit)
      return send(http_error(413, fmt::format("larger than the limit of {:g} MB", service_.limits.body_bytes / 1e6)));
    send(http_error(error == http::error::header_limit ? 431 : 400, error.message()));
  }

  void on_body(const error_code& error) {
    if (error) return refuse_unread(error);
    is_working_ = true;
    set_deadline(service_.limits.work);
    watch_client({});
    Message message = parser_.release();
    HttpRequest request{std::string(message.method_string()), std::string(message.target()), std::move(message.body())};
    asio::post(workers_, [self = shared_from_this(), request = std::move(request)]() mutable {
      HttpResponse response = self->work_on(request);
      asio::io_context& loop = self->loop_;
      asio::post(loop, [last = std::move(self), response = std::move(response)]() mutable {
        if (!last->work_.stop_requested()) last->send(std::move(response));
      });
    });
  }

  HttpResponse work_on(const HttpRequest& request) const {
    try {
      return work_.stop_requested() ? HttpResponse{} : service_.respond(request, work_.get_token());
    } catch (const std::exception& error) {
      return http_error(500, std::string("internal error (a bug in ringsim, please report it): ") + error.what());
    }
  }

  /// Reads until the client closes its end, which is how a browser cancels. To close ours sooner, with bytes unread,
  /// would reset the connection and lose the response.
  void watch_client(const error_code& error) {
    if (error) return close();
    socket_.async_read_some(asio::buffer(discarded_), then(&Connection::watch_client));
  }

  void send(HttpResponse response) {
    is_working_ = false;
    set_deadline(service_.limits.transfer);
    response_.result(response.status);
    response_.set(http::field::content_type, response.content_type);
    response_.set(http::field::cache_control, "no-store");
    response_.set("Content-Security-Policy",
                  "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
                  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    response_.set("Cross-Origin-Resource-Policy", "same-origin");
    response_.set("X-Content-Type-Options", "nosniff");
    response_.keep_alive(false);
    response_.body() = std::move(response.body);
    response_.prepare_payload();
    http::async_write(socket_, response_, then(&Connection::on_sent));
  }

  void on_sent(const error_code& /*error*/) {
    error_code already_closed;
    socket_.shutdown(Tcp::socket::shutdown_send, already_closed);
  }

  Tcp::socket socket_;
  const HttpService& service_;
  asio::io_context& loop_;
  asio::thread_pool& workers_;
  asio::steady_timer deadline_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  http::response<http::string_body> response_;
  std::array<char, 4096> discarded_{};
  std::stop_source work_;
  bool is_working_ = false;
};

class Listener {
 public:
  explicit Listener(const HttpService& service) : service_(service), workers_(service.limits.threads) {
    try {
      acceptor_ = Tcp::acceptor(loop_, {asio::ip::address_v4::loopback(), static_cast<unsigned short>(service.port)});
    } catch (const boost::system::system_error& error) {
      throw InputError(fmt::format("cannot listen on port {}: {}; give another with --port, or 0 for any that is free",
                                   service.port, error.code().message()));
    }
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [this] { loop_.stop(); });
    service_.on_listening(acceptor_.local_endpoint().port());
    accept();
    loop_.run();
    for (const std::weak_ptr<Connection>& known : connections_) {
      if (const auto connection = known.lock()) connection->close();
    }
    workers_.join();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](const error_code& error, Tcp::socket socket) {
      std::erase_if(connections_, [](const std::weak_ptr<Connection>& known) { return known.expired(); });
      if (!error && std::ssize(connections_) < service_.limits.connections) {
        const auto connection = std::make_shared<Connection>(std::move(socket), service_, loop_, workers_);
        connections_.push_back(connection);
        connection->start();
      }
      accept();
    });
  }

  const HttpService& service_;
  asio::io_context loop_;
  Tcp::acceptor acceptor_{loop_};
  asio::thread_pool workers_;
  std::vector<std::weak_ptr<Connection>> connections_;
};

}  // namespace

HttpResponse http_error(int status, const std::string& message) {
  return {status, "text/plain; charset=utf-8", message + "\n"};
}

void serve_http(const HttpService& service, const std::stop_token& stop) { Listener(service).run(stop); }

}  // namespace ringsim
