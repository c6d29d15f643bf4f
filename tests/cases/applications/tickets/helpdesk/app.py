import subprocess
import sys

from flask import Flask, abort, render_template, request

from helpdesk import store

CONFIG = {"MAX_CONTENT_LENGTH": 16 * 1024, "EXPORT_INDENT": "--indent=2"}


def create_app(db):
    app = Flask(__name__, template_folder="../templates")
    app.config.update(CONFIG)

    def current_agent():
        name = request.headers.get("X-Agent")
        agent = db.execute("select id, name, role from agents where name = ?", (name,)).fetchone()
        if agent is None:
            abort(401)
        return agent

    @app.post("/tickets")
    def create():
        data = request.get_json()
        try:
            number = store.add_ticket(db, data["subject"].strip())
        except Exception:
            return {"error": "bad ticket"}, 400
        return {"id": number}, 201

    @app.get("/tickets")
    def listing():
        return [as_json(row) for row in store.open_tickets(db)]

    @app.get("/board")
    def board():
        return render_template("board.html", tickets=store.open_tickets(db))

    @app.post("/tickets/<int:number>/take")
    def take(number):
        agent = current_agent()
        if agent["role"] not in ("support", "admin"):
            abort(403)
        store.assign(db, number, agent["id"])
        return {}

    @app.get("/export")
    def export():
        command = [sys.executable, "-m", "json.tool", app.config["EXPORT_INDENT"]]
        done = subprocess.run(command, input="[]", capture_output=True, text=True)
        return (done.stdout, 200) if done.returncode == 0 else ("", 502)

    return app


def as_json(row):
    return {"id": row["id"], "subject": row["subject"], "owner": row["owner"]}
