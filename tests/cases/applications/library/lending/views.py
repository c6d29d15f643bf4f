import logging

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import JsonResponse
from django.shortcuts import get_object_or_404, render
from rest_framework import generics, serializers

from lending.models import Book, Loan

log = logging.getLogger(__name__)


class BookSerializer(serializers.ModelSerializer):
    year = serializers.IntegerField(min_value=1450, max_value=2100)

    class Meta:
        model = Book
        fields = ["id", "title", "isbn", "year"]


class Books(generics.ListCreateAPIView):
    serializer_class = BookSerializer

    def get_queryset(self):
        return Book.objects.filter(status="available").order_by("title")


def catalogue(request):
    return render(request, "lending/catalogue.html", {"books": Book.objects.all()})


def borrow(request, pk):
    book = get_object_or_404(Book, pk=pk, status="available")
    open_loans = Loan.objects.filter(reader=request.user, returned=False).count()
    if open_loans >= settings.LOAN_LIMIT:
        return JsonResponse({"error": "not now"}, status=409)
    loan = Loan.objects.create(book=book, reader=request.user)
    try:
        mark_lent(book)
    except Exception:
        pass
    return JsonResponse({"loan": loan.pk}, status=201)


def mark_lent(book):
    book.status = "lent"
    book.save(update_fields=["status"])


def withdraw(request, pk):
    if not request.user.groups.filter(name="librarians").exists():
        raise PermissionDenied
    Book.objects.filter(pk=pk).update(status="withdrawn")
    return JsonResponse({})
