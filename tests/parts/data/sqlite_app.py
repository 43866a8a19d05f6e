"""An app on SQLite, in WAL mode. `migrate` makes its table, PUT adds a row and GET lists them."""

import os
import socketserver
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if text := self.rfile.read(int(self.headers.get("Content-Length", 0))).decode():
            database.execute("INSERT INTO notes VALUES (?)", [text])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(" ".join(row[0] for row in database.execute("SELECT text FROM notes")).encode())

    do_PUT = do_GET


if __name__ == "__main__":
    database = sqlite3.connect("db.sqlite3", isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")
    if sys.argv[1:] == ["migrate"]:
        database.execute("CREATE TABLE IF NOT EXISTS notes (text)")
    else:
        socketserver.TCPServer.allow_reuse_address = True
        socketserver.TCPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
