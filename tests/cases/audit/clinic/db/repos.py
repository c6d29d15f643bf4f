import abc
import ssl
import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, Optional, Protocol, TypeVar

import boto3
import requests

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

T = TypeVar("T")


class Patients:
    def __init__(self, session: "Optional[Session]" = None):
        self._session = session

    def by_name(self, name):
        query = self._session.query(object).filter_by(name=name)  # safe
        return (
            query.order_by("id")
            .limit(1)
            .first()  # blocks: BD1010
        )

    def add(self, patient):
        self._session.add(patient)  # safe

    @classmethod
    def warmed(cls):
        time.sleep(1)  # blocks: BD1008
        return cls()

    @staticmethod
    def ping(url):
        return requests.head(url)  # blocks: BD1007


class Notifier(abc.ABC):
    @abc.abstractmethod
    def deliver(self, text): ...

    async def notify(self, text):
        self.deliver(text)


class Sms(Notifier):
    def deliver(self, text):
        requests.post("https://sms.invalid", data=text)  # blocks: BD1007


class Exporter:
    def run(self):
        return self.write()

    def write(self):
        return ""


class MemoryExporter(Exporter):
    async def export(self):
        return self.run()


class SlowExporter(Exporter):
    def write(self):
        time.sleep(5)  # safe


class Base(Generic[T]):
    def __init__(self, backend: T):
        self.backend = backend


class Scans(Base):
    def __init__(self):
        super().__init__(boto3.resource("s3").Bucket("scans"))

    async def store(self, path):
        self.backend.upload_file(path, path)  # blocks: BD1007


class Notes(Base):
    def __init__(self):
        super().__init__({})

    async def find(self, key):
        return self.backend.get(key)  # safe


class Billing(Protocol):
    def charge(self, cents): ...


class HttpBilling:
    @cached_property
    def http(self):
        return requests.Session()

    def charge(self, cents):
        self.http.post("https://pay.invalid", json=cents)  # blocks: BD1007


@dataclass
class Checkout:
    billing: Billing
    audit_log: Any = None
    tls: ssl.SSLContext = field(default_factory=ssl.create_default_context)  # safe

    async def pay(self):
        self.billing.charge(100)
        self.audit_log.put("https://log.invalid")  # blocks: BD1007


checkout = Checkout(HttpBilling(), audit_log=requests.Session())


@dataclass
class Secure:
    tls: ssl.SSLContext = field(default_factory=ssl.create_default_context)  # blocks: BD1009

    def __post_init__(self):
        self.tls.load_cert_chain("cert.pem")  # blocks: BD1009


class Lazy:
    def __init__(self):
        self._http = None

    def fetch(self, url):
        if self._http is None:
            self._http = requests.Session()
        return self._http.get(url)  # blocks: BD1007

    @property
    def level(self):
        return self._level

    @level.setter
    def level(self, value):
        requests.put("https://level.invalid", json=value)  # blocks: BD1007

    def __getitem__(self, key):
        return requests.get(key)  # blocks: BD1007

    def __enter__(self):
        return self

    def __exit__(self, *error):
        time.sleep(0.5)  # blocks: BD1008

    def __call__(self):
        return input()  # blocks: BD1008
