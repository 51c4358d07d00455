from dataclasses import dataclass, field
from datetime import date, timedelta


@dataclass
class Invoice:
    customer: str
    cents: int
    issued: date
    terms_days: int = 30
    payments: list[int] = field(default_factory=list)

    @property
    def due(self):
        return self.issued + timedelta(days=self.terms_days)

    @property
    def balance(self):
        return self.cents - (self.payments[-1] if self.payments else 0)
