from django.urls import path

from lending import views

urlpatterns = [
    path("api/books/", views.Books.as_view()),
    path("catalogue/", views.catalogue),
    path("books/<int:pk>/borrow/", views.borrow, name="borrow"),
    path("books/<int:pk>/withdraw/", views.withdraw),
]
