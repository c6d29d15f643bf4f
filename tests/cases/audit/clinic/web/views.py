from asgiref.sync import async_to_sync, sync_to_async
from django.core.cache import cache
from django.db import models
from django.views import View


class Doctor(models.Model):
    def retire(self):
        self.save()  # blocks: BD1010


@sync_to_async
def count_doctors():
    return Doctor.objects.count()  # safe


def first_doctor():
    return Doctor.objects.first()  # safe


class Doctors(View):
    async def get(self, request, doctor: Doctor):
        await count_doctors()
        await sync_to_async(first_doctor, thread_sensitive=True)()
        on_call = Doctor.objects.filter(on_call=True)  # safe
        async for _ in on_call:  # safe
            pass
        await on_call.acount()  # safe
        doctor.retire()
        cache.get("rota")  # blocks: BD1010
        async_to_sync(count_doctors)()  # blocks: BD1011
        return list(on_call)  # blocks: BD1010

    def post(self, request):
        return Doctor.objects.create()  # safe
