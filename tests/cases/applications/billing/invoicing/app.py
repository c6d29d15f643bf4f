import os

import httpx
import jinja2
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.responses import HTMLResponse
from pydantic import BaseModel
from sqlalchemy import select

from invoicing.models import Invoice

SCOPES = {"clerk": {"invoices:read", "invoices:write"}, "auditor": {"invoices:read"}}
RATES_URL = "https://rates.invalid/v2/latest"
LETTER = "Dear {{ invoice.customer }}, you owe {{ '%.2f' | format(invoice.cents / 100) }}."


class NewInvoice(BaseModel):
    number: str
    customer: str
    cents: int


class ShownInvoice(BaseModel):
    number: str
    cents: int


def needs(scope):
    def check(x_role: str = Header()):
        granted = SCOPES.get(x_role, set())
        if scope not in granted:
            raise HTTPException(403)

    return Depends(check)


def create_app(session, rates):
    app = FastAPI()

    @app.post("/invoices", status_code=201, dependencies=[needs("invoices:write")])
    def create(new: NewInvoice):
        session.add(Invoice(number=new.number, customer=new.customer, cents=new.cents))
        session.commit()

    @app.get("/unpaid", response_model=list[ShownInvoice])
    def unpaid():
        query = select(Invoice).where(Invoice.paid == False, Invoice.cents > 0)  # noqa: E712
        return session.scalars(query.limit(int(os.environ.get("PAGE_SIZE", "50")))).all()

    @app.get("/invoices/{number}/letter", response_class=HTMLResponse)
    def letter(number: str):
        invoice = session.scalar(select(Invoice).where(Invoice.number == number))
        return jinja2.Template(LETTER, undefined=jinja2.StrictUndefined).render(invoice=invoice)

    @app.get("/invoices/{number}/dollars")
    def dollars(number: str):
        invoice = session.scalar(select(Invoice).where(Invoice.number == number))
        return round(invoice.cents * rate("USD"))

    def rate(currency):
        try:
            return rates.get(RATES_URL).raise_for_status().json()[currency]
        except httpx.HTTPError:
            return 1

    return app
